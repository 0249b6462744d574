import { element, onSingleClick, part, setText } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import { formatBytes, type Words } from './words.js';

interface Notice {
  title: string;
  detail?: string;
  action?: string;
}

/** The question before a download, its progress, and its failure. Hidden once the model is in. */
export class LoadStatus {
  readonly #title = element('strong', { class: 'emo-status-title', role: 'status' });
  readonly #detail = element('span', { class: 'emo-status-detail' });
  readonly #bar = part('progress', 'progress');
  readonly #button = part('button', 'button', { type: 'button' });
  readonly root = part('div', 'status', { hidden: '' }, this.#title, this.#detail, this.#bar, this.#button);
  readonly #passFocus: () => void;
  #loader: EngineLoader | undefined;

  /** `passFocus` is called when the button vanishes from under the keyboard. */
  constructor(passFocus: () => void) {
    this.#passFocus = passFocus;
    onSingleClick(this.#button, () => {
      const loader = this.#loader;
      if (loader?.state.name === 'asking') loader.accept();
      else if (loader?.state.name === 'failed') loader.retry();
      else loader?.cancel();
    });
  }

  follow(loader: EngineLoader, words: Words, until: AbortSignal): void {
    this.#loader = loader;
    loader.watch(() => this.#show(loader, words), until);
  }

  #show(loader: EngineLoader, words: Words): void {
    const { state } = loader;
    const notice = noticeOf(loader, words);
    if (!notice && this.#button.matches(':focus')) this.#passFocus();
    this.root.hidden = !notice;
    this.root.dataset.state = state.name;
    if (!notice) return;

    setText(this.#title, notice.title);
    setText(this.#detail, notice.detail ?? '');
    setText(this.#button, notice.action ?? words.cancel);
    this.#bar.hidden = notice.action !== undefined;
    this.#bar.setAttribute('aria-label', notice.title);
    const progress = state.name === 'loading' ? state.progress : undefined;
    if (progress?.total) this.#bar.value = progress.loaded / progress.total;
    else this.#bar.removeAttribute('value');
  }
}

function noticeOf({ state, size }: EngineLoader, words: Words): Notice | undefined {
  switch (state.name) {
    case 'idle':
    case 'ready':
      return undefined;
    case 'checking':
      return { title: words.starting };
    case 'asking':
      return {
        title: words.askTitle,
        detail: words.askDetail,
        action: size?.cached ? words.start : words.download(size?.bytes ? formatBytes(size.bytes) : undefined),
      };
    case 'failed':
      return { title: words.failed, detail: state.message, action: words.retry };
    case 'loading': {
      if (!state.progress) return { title: words.starting };
      const { phase, loaded, total } = state.progress;
      const detail = total ? words.progress(formatBytes(loaded), formatBytes(total)) : formatBytes(loaded);
      return { title: words.phases[phase], detail: phase === 'wait' ? '' : detail };
    }
  }
}
