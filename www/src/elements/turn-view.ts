import type { Emotion } from '../index.js';
import type { SiteReply } from '../search/types.js';
import { element, part } from './dom.js';
import { moodPill, riskPill } from './mood.js';
import { pageList, quoteView } from './quote-view.js';
import type { Words } from './words.js';

/** A finished turn as plain data. Its label is left out. */
export interface TurnRecord {
  text: string;
  reply: string;
  note: string;
  site?: Pick<SiteReply, 'answer' | 'pages'>;
}

/** One message in the log, with its label and the reply as they arrive. */
export class TurnView {
  /** The line under the message, which holds its label. */
  readonly tags = element('div', { class: 'emo-tags' });
  readonly root: HTMLElement;
  readonly #words: Words;
  readonly #reply = part('p', 'reply', { dir: 'auto' });
  readonly #pages = part('div', 'pages');
  readonly #note = part('p', 'note');
  readonly #text: string;
  #site: TurnRecord['site'];
  #hasFailed = false;

  constructor(text: string, words: Words) {
    this.#text = text;
    this.#words = words;
    this.root = element(
      'div',
      { class: 'emo-turn', 'aria-busy': 'true' },
      element('span', { class: 'emo-unseen' }, words.you),
      part('p', 'message', { dir: 'auto' }, text),
      this.tags,
      element('span', { class: 'emo-unseen' }, words.assistant),
      this.#reply,
      this.#pages,
      this.#note,
    );
  }

  static from({ text, reply, note, site }: TurnRecord, words: Words): TurnView {
    const turn = new TurnView(text, words);
    if (site) turn.finishFromSite(note, { ...site, reply });
    else turn.finish(note, reply);
    return turn;
  }

  /** Absent while the turn is under way, and if it has failed. */
  get record(): TurnRecord | undefined {
    if (this.#hasFailed || this.root.hasAttribute('aria-busy')) return undefined;
    return { text: this.#text, reply: this.reply, note: this.#note.textContent, site: this.#site };
  }

  /** What a screen reader is told once the turn is over. */
  get summary(): string {
    const label = getComputedStyle(this.tags).display === 'none' ? null : this.tags.firstChild;
    const pieces = [label, this.#reply, this.#note].map((node) => node?.textContent);
    return pieces.filter(Boolean).join('. ');
  }

  get reply(): string {
    return this.#site?.answer?.quote ?? this.#reply.textContent;
  }

  setNote(text: string): void {
    this.#note.textContent = text;
  }

  setEmotion(emotion: Emotion): void {
    this.tags.prepend(moodPill(emotion, this.#words));
  }

  /**
   * Replaces the label, which was computed without the earlier turns and so may have missed the risk of a follow-up.
   */
  setAtRisk(): void {
    this.tags.querySelector('.emo-mood')?.replaceWith(riskPill(this.#words));
  }

  setUnlabelled(): void {
    this.tags.prepend(part('span', 'error', {}, this.#words.noLabel));
  }

  /** Shows a note while the reply is awaited, and clears any text of an earlier attempt. */
  awaitReply(note: string): void {
    this.#reply.textContent = '';
    this.setNote(note);
  }

  addText(piece: string): void {
    this.setNote('');
    this.#reply.append(piece);
  }

  finish(note: string, reply = this.reply): void {
    this.#reply.textContent = reply;
    this.setNote(note);
    this.root.removeAttribute('aria-busy');
  }

  /** Shows the quote or the words in its place, and the pages. It replaces what an earlier search found. */
  finishFromSite(note: string, { reply, answer, pages }: Pick<SiteReply, 'reply' | 'answer' | 'pages'>): void {
    this.finish(note, reply);
    this.#site = { answer, pages };
    this.#reply.dataset.fromSite = '';
    if (answer) this.#reply.replaceChildren(...quoteView(answer));
    const title = answer ? this.#words.otherPages : this.#words.nearestPages;
    this.#pages.replaceChildren(...(pages.length > 0 ? [title, pageList(pages)] : []));
  }

  fail(message: string): void {
    this.#hasFailed = true;
    this.finish(message);
    this.#note.classList.add('emo-error');
    this.#note.part.add('error');
  }
}
