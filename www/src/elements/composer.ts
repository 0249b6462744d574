import { element, icon, onSingleClick, part } from './dom.js';
import type { Words } from './words.js';

const ICONS = { send: 'M12 19V5M6 11l6-6 6 6', stop: 'M6 6h12v12H6z', newChat: 'M12 5v14M5 12h14' };

/** A draft is prefilled after this pause, which is long enough to fall between words and short enough to beat Enter. */
const TYPING_PAUSE_MS = 250;

export interface ComposerActions {
  send(text: string): void;
  stop(): void;
  newChat(): void;
  draft(text: string): void;
}

/** Safari ends the composition before this keydown, and marks it only by key code 229. */
function belongsToInputMethod(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** The text field and its buttons. One button both sends and stops, so it keeps the focus. */
export class Composer {
  readonly field = part('textarea', 'input', { rows: '1', enterkeyhint: 'send', dir: 'auto' });
  readonly #sendOrStop = part('button', 'send', { type: 'button' });
  readonly #newChat = part('button', 'new-chat', { type: 'button' });
  readonly root = part('div', 'composer', {}, this.field, this.#sendOrStop, this.#newChat);
  readonly #actions: ComposerActions;
  #busy = false;
  #pause: ReturnType<typeof setTimeout> | undefined;

  constructor(actions: ComposerActions) {
    this.#actions = actions;
    this.field.addEventListener('keydown', (event) => this.#onKey(event));
    this.field.addEventListener('input', () => this.#onEdit());
    onSingleClick(this.#sendOrStop, () => (this.#busy ? actions.stop() : this.#send()));
    this.#newChat.addEventListener('click', () => {
      actions.newChat();
      this.field.focus();
    });
  }

  show(words: Words, busy: boolean): void {
    this.#busy = busy;
    this.field.placeholder = words.placeholder;
    this.field.setAttribute('aria-label', words.message);
    for (const [button, name] of [
      [this.#sendOrStop, busy ? 'stop' : 'send'],
      [this.#newChat, 'newChat'],
    ] as const) {
      button.replaceChildren(icon(ICONS[name]), element('span', {}, words[name]));
    }
  }

  /** Puts back a message that got no answer, so that it can be shortened or sent again. A new draft is kept. */
  restore(text: string): void {
    if (this.field.value !== '') return;
    this.field.value = text;
    this.#fitHeight();
  }

  #onKey(event: KeyboardEvent): void {
    if (belongsToInputMethod(event)) return;
    if (event.key === 'Enter' && !event.shiftKey) {
      event.preventDefault();
      if (!this.#busy) this.#send();
    } else if (event.key === 'Escape' && this.#busy) {
      event.preventDefault();
      this.#actions.stop();
    }
  }

  #fitHeight(): void {
    this.field.style.height = 'auto';
    this.field.style.height = `${this.field.scrollHeight}px`;
  }

  #onEdit(): void {
    this.#fitHeight();
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => {
      const draft = this.field.value.trim();
      if (draft && !this.#busy) this.#actions.draft(draft);
    }, TYPING_PAUSE_MS);
  }

  #send(): void {
    const text = this.field.value.trim();
    this.field.focus();
    if (!text) return;
    this.field.value = '';
    this.#onEdit();
    this.#actions.send(text);
  }
}
