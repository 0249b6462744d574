import type { Emochat, Emotion, Reply, Session } from '../index.js';
import { Composer } from './composer.js';
import { element, messageOf, part } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import { Turn } from './turn.js';
import type { Words } from './words.js';

/** A reader this near the end of the log is following it, and is kept there. */
const FOLLOW_WITHIN_PX = 48;

export interface ChatHooks {
  system?(): string | undefined;
  /** Runs before the model replies. A text that it returns is shown in place of a reply. */
  screen?(engine: Emochat, text: string, turn: Turn): Promise<string | undefined>;
  onEmotion?(emotion: Emotion): void;
  onReply?(reply: Reply): void;
}

/** A conversation: each message gets a label, then a streamed reply from one session. */
export class ChatBox {
  readonly composer = new Composer({
    send: (text) => this.send(text),
    stop: () => this.#running?.abort(),
    newChat: () => this.clear(),
    draft: (text) => this.#workAhead(text),
  });
  // The log itself is silent, or a screen reader would stutter through every streamed piece.
  readonly #log = part('div', 'log', { role: 'log', 'aria-live': 'off', tabindex: '0' });
  readonly #announcer = element('div', { class: 'emo-unseen', role: 'status' });
  readonly root = element('div', { class: 'emo-chat' }, this.#log, this.composer.root, this.#announcer);
  readonly #greeting: Node;
  readonly #hooks: ChatHooks;
  #source: { loader: EngineLoader; words: Words } | undefined;
  #session: { engine: Emochat; opening: Promise<Session> } | undefined;
  #running: AbortController | undefined;

  /** `greeting` fills the log while it is empty. */
  constructor(greeting: Node, hooks: ChatHooks) {
    this.#greeting = greeting;
    this.#hooks = hooks;
    this.#log.append(greeting);
  }

  /** Talks to this loader's engine until `until` aborts. The log stays; the model's memory does not. */
  use(loader: EngineLoader, words: Words, until: AbortSignal): void {
    this.#source = { loader, words };
    this.#log.setAttribute('aria-label', words.conversation);
    this.#setRunning(undefined);
    until.addEventListener('abort', () => this.#forget(), { once: true });
  }

  send(text: string): void {
    if (!this.#source || this.#running) return;
    const { loader, words } = this.#source;
    const running = new AbortController();
    const turn = new Turn(text, words);
    this.#setRunning(running);
    this.#greeting.parentNode?.removeChild(this.#greeting);
    this.#log.append(turn.root);
    turn.setNote(words.waitingForModel);
    this.#log.scrollTop = this.#log.scrollHeight;

    void this.#answer(text, turn, loader, words, running.signal)
      .catch((error: unknown) => {
        this.#following(() => (running.signal.aborted ? turn.finish(words.stopped) : turn.fail(messageOf(error))));
      })
      .finally(() => {
        if (this.#running !== running) return;
        this.#setRunning(undefined);
        this.#announcer.textContent = turn.summary;
      });
  }

  /** Writes a line between turns, unless there are none. */
  remark(text: string): void {
    if (this.#greeting.parentNode) return;
    this.#following(() => this.#log.append(element('p', { class: 'emo-remark' }, text)));
  }

  clear(): void {
    this.#forget();
    this.#log.replaceChildren(this.#greeting);
    this.#announcer.textContent = '';
  }

  async #answer(text: string, turn: Turn, loader: EngineLoader, words: Words, signal: AbortSignal): Promise<void> {
    const engine = await loader.whenUsable(signal);
    const emotion = await engine.emo(text, { signal, priority: 'interactive' });
    this.#following(() => {
      turn.setEmotion(emotion);
      turn.setNote(loader.state.name === 'ready' ? words.thinking : words.waitingForModel);
    });
    this.#hooks.onEmotion?.(emotion);

    const refusal = await this.#hooks.screen?.(engine, text, turn);
    signal.throwIfAborted();
    if (refusal !== undefined) return this.#following(() => turn.finish(words.fixedReply, refusal));

    const session = await this.#sessionOn(engine);
    const onText = (piece: string): void => this.#following(() => turn.addText(piece));
    const reply = await session.chat(text, { signal, onText, priority: 'interactive' });
    const lengthNote = reply.finishReason === 'length' ? words.cutShort : '';
    this.#following(() => turn.finish(reply.source === 'fallback' ? words.fixedReply : lengthNote, reply.reply));
    this.#hooks.onReply?.(reply);
  }

  #workAhead(draft: string): void {
    const loader = this.#source?.loader;
    if (loader?.state.name !== 'ready' || !loader.engine) return;
    // Only a head start: whatever is wrong with the draft is reported when it is sent.
    this.#sessionOn(loader.engine)
      .then((session) => session.prefill(draft))
      .catch(() => undefined);
  }

  #sessionOn(engine: Emochat): Promise<Session> {
    if (this.#session?.engine === engine) return this.#session.opening;
    const opening = engine.session({ system: this.#hooks.system?.() });
    this.#session = { engine, opening };
    opening.catch(() => {
      if (this.#session?.opening === opening) this.#session = undefined;
    });
    return opening;
  }

  #forget(): void {
    this.#running?.abort();
    this.#setRunning(undefined);
    // If the engine has ended, so has its session.
    this.#session?.opening.then((session) => session.close()).catch(() => undefined);
    this.#session = undefined;
  }

  #setRunning(running: AbortController | undefined): void {
    this.#running = running;
    if (this.#source) this.composer.show(this.#source.words, running !== undefined);
  }

  #following(change: () => void): void {
    const log = this.#log;
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < FOLLOW_WITHIN_PX;
    change();
    if (atEnd) log.scrollTop = log.scrollHeight;
  }
}
