import { ChatBox } from '../src/elements/chat-box.js';
import { element } from '../src/elements/dom.js';
import { find, translate, type Setting } from './page.js';

export const MANUAL_URL = new URL('manual/index/index.json', location.href).href;

/** The manual is in English, and so are the encoders that read it. */
const SUGGESTIONS = ['Which browsers does it need?', 'Does my text leave the device?', 'How do I use it with Next.js?'];

/** The help box of `<emo-chat index>`, on emochat's own manual. */
export class HelpView {
  readonly #greeting = find('help-greeting', HTMLElement);
  readonly #box = new ChatBox(this.#greeting, {});

  constructor() {
    const suggest = (text: string): HTMLElement => {
      const button = element('button', { type: 'button', lang: 'en' }, text);
      button.addEventListener('click', () => this.#box.send(text));
      return button;
    };
    this.#greeting.append(element('div', { class: 'suggestions' }, ...SUGGESTIONS.map(suggest)));
    this.#box.root.addEventListener('click', ({ target }) => {
      // Leaving the app would unload its model.
      (target as Element).closest('a')?.setAttribute('target', '_blank');
    });
    find('help-view', HTMLElement).append(this.#box.root);
  }

  use({ language, words, manual, until }: Setting): void {
    this.#box.use({ language, site: manual }, until);
    translate(this.#greeting, words);
  }
}
