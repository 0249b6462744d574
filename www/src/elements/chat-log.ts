import { part } from './dom.js';

/** The log scrolls to new text only while the reader has not scrolled back further than this. */
const FOLLOW_WITHIN_PX = 48;
/** The share of the log's height that a long question may keep above the start of its answer. */
const QUESTION_SHARE = 1 / 3;

/** The scrolling list of turns. It follows the newest as that grows, and as the log itself is resized or shown. */
export class ChatLog {
  // The log is not a live region, or a screen reader would announce every streamed piece.
  readonly root = part('div', 'log', { role: 'log', 'aria-live': 'off', tabindex: '0' });
  readonly #greeting: Node;
  readonly #sizes = new ResizeObserver(() => this.#follow());
  /** Where the log is scrolled to while the reader follows it. */
  #position = 0;

  /** `greeting` fills the log while it is empty. */
  constructor(greeting: Node) {
    this.#greeting = greeting;
    this.clear();
  }

  get isEmpty(): boolean {
    return this.#greeting.parentNode !== null;
  }

  add(entry: HTMLElement): void {
    this.#greeting.parentNode?.removeChild(this.#greeting);
    this.root.append(entry);
    this.#sizes.observe(entry);
  }

  /** Follows the newest turn again, however far the reader has scrolled back. */
  showNewest(): void {
    this.#position = 0;
    this.#follow();
  }

  clear(): void {
    this.root.replaceChildren(this.#greeting);
    this.#sizes.disconnect();
    this.#sizes.observe(this.root);
  }

  #follow(): void {
    if (this.isEmpty) return;
    const { scrollTop, scrollHeight, clientHeight } = this.root;
    const end = scrollHeight - clientHeight;
    const isFollowing = scrollTop > Math.min(this.#position, end) - FOLLOW_WITHIN_PX;
    this.#position = Math.min(end, this.#startOfAnswer() ?? end);
    if (isFollowing) this.root.scrollTop = Math.max(scrollTop, this.#position);
  }

  /** An answer from a site arrives whole and is read from its start, while a streamed reply is read at its end. */
  #startOfAnswer(): number | undefined {
    const turn = this.root.lastElementChild as HTMLElement;
    const reply = turn.querySelector<HTMLElement>('[data-from-site]');
    if (!reply) return undefined;
    const padding = parseFloat(getComputedStyle(this.root).paddingTop);
    return Math.max(turn.offsetTop - padding, reply.offsetTop - this.root.clientHeight * QUESTION_SHARE);
  }
}
