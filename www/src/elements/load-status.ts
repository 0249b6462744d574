import { element, onSingleClick, part, setText } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import type { IndexLoader } from './index-loader.js';
import { indexNotice, modelNotice, type Choice, type Notice } from './notices.js';
import type { Words } from './words.js';

/** Shows the question before a download or an update, then its progress or failure. It is hidden otherwise. */
export class LoadStatus {
  readonly #title = element('strong', { class: 'emo-status-title', role: 'status' });
  readonly #detail = element('span', { class: 'emo-status-detail' });
  readonly #bar = part('progress', 'progress');
  readonly #button = part('button', 'button', { type: 'button' });
  readonly #otherButton = part('button', 'button', { type: 'button' });
  readonly #buttons = element('span', { class: 'emo-choices' }, this.#button);
  readonly root = part('div', 'status', { hidden: '' }, this.#title, this.#detail, this.#bar, this.#buttons);
  readonly #passFocus: () => void;
  #choice: Choice | undefined;
  #alternative: Choice | undefined;

  /** `passFocus` is called when a button that has the focus is about to be hidden. */
  constructor(passFocus: () => void) {
    this.#passFocus = passFocus;
    onSingleClick(this.#button, () => this.#choice?.act());
    onSingleClick(this.#otherButton, () => this.#alternative?.act());
  }

  follow(loader: EngineLoader, words: Words, until: AbortSignal): void {
    loader.watch(() => this.#show(loader, modelNotice(loader, words), words), until);
  }

  followIndex(loader: IndexLoader, words: Words, until: AbortSignal): void {
    loader.watch(() => this.#show(loader, indexNotice(loader, words), words), until);
  }

  #show(loader: EngineLoader | IndexLoader, notice: Notice | undefined, words: Words): void {
    const { state } = loader;
    if (!notice && this.#buttons.matches(':focus-within')) this.#passFocus();
    this.root.hidden = !notice;
    this.root.dataset.state = state.name;
    if (!notice) return;

    setText(this.#title, notice.title);
    setText(this.#detail, notice.detail ?? '');
    this.#offer(notice.choice ?? { name: words.cancel, act: () => loader.cancel() }, notice.alternative);
    this.#bar.hidden = notice.choice !== undefined;
    this.#bar.setAttribute('aria-label', notice.title);
    const progress = state.name === 'loading' ? state.progress : undefined;
    if (progress?.total) this.#bar.value = progress.loaded / progress.total;
    else this.#bar.removeAttribute('value');
  }

  #offer(choice: Choice, alternative: Choice | undefined): void {
    this.#choice = choice;
    this.#alternative = alternative;
    setText(this.#button, choice.name);
    if (alternative) {
      setText(this.#otherButton, alternative.name);
      if (!this.#otherButton.parentNode) this.#buttons.append(this.#otherButton);
    } else {
      if (this.#otherButton.matches(':focus')) this.#button.focus();
      this.#otherButton.remove();
    }
  }
}
