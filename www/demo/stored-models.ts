import { element, setText } from '../src/elements/dom.js';
import type { EngineLoader } from '../src/elements/engine-loader.js';
import type { IndexLoader } from '../src/elements/index-loader.js';
import { explain, logProblem } from '../src/elements/problems.js';
import { formatBytes, WORDS } from '../src/elements/words.js';
import { listModels, type CachedModel } from '../src/index.js';
import { MANUAL_URL } from './help.js';
import { CHAT_URL, MINI_URL } from './models.js';
import { find, type Setting } from './page.js';
import { STORAGE_WORDS } from './storage-words.js';

interface Item {
  id: string;
  root: HTMLElement;
  summary: HTMLElement;
  button: HTMLButtonElement;
}

/** Lists the app's models and the manual's index, if they are on the device, each with a button that removes it. */
export class StoredModels {
  readonly #list = find('stored', HTMLElement);
  readonly #items = [CHAT_URL, MINI_URL, MANUAL_URL].map((id) => this.#addItem(id));
  readonly #onChange: () => void;
  #setting: Setting | undefined;
  #stored: CachedModel[] = [];
  #looking = Promise.resolve();

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  use(setting: Setting): void {
    this.#setting = setting;
    for (const loader of [...setting.models.all, setting.manual]) {
      let lastState: string | undefined;
      loader.watch(() => {
        if (loader.state.name !== lastState) this.#look();
        lastState = loader.state.name;
        this.#show();
      }, setting.until);
    }
  }

  isComplete(id: string): boolean {
    return this.#stored.some((model) => model.id === id && model.complete);
  }

  #addItem(id: string): Item {
    const [summary, button] = [element('p'), element('button', { type: 'button' })];
    const root = element('li', { hidden: '' }, summary, button);
    button.addEventListener('click', () => void this.#remove(id));
    this.#list.append(root);
    return { id, root, summary, button };
  }

  #loaderOf(id: string): EngineLoader | IndexLoader | undefined {
    if (id === MANUAL_URL) return this.#setting?.manual;
    return this.#setting?.models[id === CHAT_URL ? 'chat' : 'mini'];
  }

  /** Lookups run one after another, so that an older result never replaces a newer one. */
  #look(): void {
    this.#looking = this.#looking
      .then(async () => {
        this.#stored = await listModels();
        this.#show();
        this.#onChange();
      })
      .catch(logProblem);
  }

  async #remove(id: string): Promise<void> {
    if (!this.#setting) return;
    const { language } = this.#setting;
    const { confirmRemove, confirmRemovePartial } = STORAGE_WORDS[language];
    if (!confirm(this.isComplete(id) ? confirmRemove : confirmRemovePartial)) return;
    const problem = find('device-problem', HTMLElement);
    problem.textContent = '';
    try {
      await this.#loaderOf(id)?.removeStored(id);
    } catch (error) {
      logProblem(error);
      problem.textContent = explain(error, WORDS[language]);
    }
    this.#look();
  }

  #show(): void {
    if (!this.#setting) return;
    const words = STORAGE_WORDS[this.#setting.language];
    for (const { id, root, summary, button } of this.#items) {
      const [stored, loader] = [this.#stored.find((model) => model.id === id), this.#loaderOf(id)];
      // A download under way is left out, as it has its own Cancel and a changing size.
      const isGrowing = loader?.state.name === 'loading' && (id === MANUAL_URL || !stored?.complete);
      root.hidden = !stored || !loader || isGrowing;
      if (!stored) continue;
      const size = formatBytes(stored.bytes);
      const remove = id === CHAT_URL ? words.removeModel : id === MINI_URL ? words.removeMini : words.removeManual;
      const name = id === MANUAL_URL ? words.manual : stored.name;
      setText(summary, stored.complete ? `${name} · ${size}` : name);
      setText(button, stored.complete ? remove : words.removePartial(size));
    }
    this.#list.hidden = this.#items.every(({ root }) => root.hidden);
  }
}
