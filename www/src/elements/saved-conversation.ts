/** Keeps a help box's conversation in `sessionStorage`, so that the site's next page in this tab goes on with it. */
import { element } from './dom.js';
import type { Consent } from './index-loader.js';
import type { TurnRecord } from './turn-view.js';

const VERSION = 1;
/** The site's own scripts share the storage's quota, so only the latest turns are kept. */
const KEPT_TURNS = 30;

export interface Conversation {
  turns: TurnRecord[];
  consent?: Consent;
}

export class SavedConversation {
  readonly #key: string;

  /** Pages share a conversation if they name the same index, however they spell its address. */
  constructor(index: string) {
    this.#key = `emochat:help:${element('a', { href: index }).href.replace(/\/(index\.json)?$/, '')}`;
  }

  /** A copy that is missing, damaged or of another version counts as an empty conversation. */
  read(): Conversation {
    try {
      const { version, turns, consent } = JSON.parse(sessionStorage.getItem(this.#key) ?? '') as Conversation & { version: number };
      if (version === VERSION && turns.every(isTurn)) return { turns, consent };
    } catch {
      // A browser that blocks site data throws too.
    }
    return { turns: [] };
  }

  write({ turns, consent }: Conversation): void {
    try {
      // An older copy must not stay if the new one does not fit.
      sessionStorage.removeItem(this.#key);
      if (turns.length === 0) return;
      sessionStorage.setItem(this.#key, JSON.stringify({ version: VERSION, turns: turns.slice(-KEPT_TURNS), consent }));
    } catch {
      // Without storage, the conversation lasts as long as the page.
    }
  }
}

function isTurn({ text, reply, note, site }: TurnRecord): boolean {
  const texts = [text, reply, note, ...(site?.pages.map(({ url }) => url) ?? []), site?.answer ? site.answer.quote : ''];
  return texts.every((each) => typeof each === 'string') && Array.isArray(site?.answer?.code ?? []);
}
