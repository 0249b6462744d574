import { element, messageOf, part } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import { LoadStatus } from './load-status.js';
import { MODEL_ATTRIBUTES, ModelElement } from './model-element.js';
import { moodPill } from './mood.js';
import { css } from './styles/css.js';
import type { Words } from './words.js';

const TYPING_PAUSE_MS = 150;

const HOST_STYLES = css`
  :host {
    display: inline-flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.5em;
    vertical-align: middle;
  }
  .emo-status {
    display: inline-flex;
    flex-wrap: wrap;
    padding: 0;
    border: 0;
    background: none;
  }
  .emo-status:not([data-state='failed']) .emo-status-detail,
  [data-state='asking'] .emo-status-title {
    display: none;
  }
  .emo-progress {
    width: 5em;
  }
  .emo-button {
    min-height: 2em;
    margin: 0;
  }
  [aria-busy] .emo-mood {
    filter: grayscale(1);
    transition: filter 0.2s 0.3s;
  }
`;

/** `<emo-badge for="field-id">`: the live sentiment of any text field. */
export class EmoBadgeElement extends ModelElement {
  static readonly observedAttributes = [...MODEL_ATTRIBUTES, 'for', 'labels'];

  readonly #result = element('span', { role: 'status' });
  readonly #status = new LoadStatus(() => this.#field()?.focus());
  #request: AbortController | undefined;
  #text = '';

  constructor() {
    super(HOST_STYLES);
    this.shadowRoot?.append(this.#result, this.#status.root);
  }

  protected attach(loader: EngineLoader, words: Words, until: AbortSignal): void {
    this.#status.follow(loader, words, until);
    const refresh = (): void => {
      if (!until.aborted) this.#refresh(loader, words);
    };
    const onFieldEvent = (event: Event): void => {
      if (event.target !== this.#field()) return;
      // Not before: a visitor who never touches the field pays for no model.
      loader.prepare();
      if (!(event as InputEvent).isComposing) refresh();
    };
    // Listening on the root finds a field that is added or replaced later.
    const root = this.getRootNode();
    const listening = { capture: true, signal: until };
    for (const type of ['focusin', 'input', 'change', 'compositionend']) {
      root.addEventListener(type, onFieldEvent, listening);
    }
    // A form's fields are still unchanged while its reset event runs.
    root.addEventListener('reset', () => setTimeout(refresh), listening);
    until.addEventListener('abort', () => this.#drop(), { once: true });
    if (this.#field()?.matches(':focus')) loader.prepare();
    refresh();
  }

  #field(): HTMLElement | null {
    const root = this.getRootNode() as Partial<NonElementParentNode>;
    return (root.getElementById?.(this.getAttribute('for') ?? '') ?? null) as HTMLElement | null;
  }

  #refresh(loader: EngineLoader, words: Words): void {
    const field = this.#field();
    const text = (field && 'value' in field ? String(field.value) : (field?.innerText ?? '')).trim();
    if (text === this.#text) return;
    if (!text) {
      this.#drop();
      this.announce('emotion', null);
      return;
    }
    this.#request?.abort();
    this.#request = new AbortController();
    this.#text = text;
    this.#result.setAttribute('aria-busy', 'true');
    loader.prepare();
    const { signal } = this.#request;
    this.#label(text, loader, words, signal).catch((error: unknown) => {
      if (!signal.aborted) this.#show(part('span', 'error', {}, messageOf(error)));
    });
  }

  async #label(text: string, loader: EngineLoader, words: Words, signal: AbortSignal): Promise<void> {
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE_MS));
    const engine = await loader.whenUsable(signal);
    const labels = this.getAttribute('labels')
      ?.split(/[,，]/)
      .map((label) => label.trim());
    const emotion = await engine.emo(text, { labels, signal, priority: 'interactive' });
    signal.throwIfAborted();
    this.#show(moodPill(emotion, words));
    this.announce('emotion', emotion);
  }

  #drop(): void {
    this.#request?.abort();
    this.#text = '';
    this.#show();
  }

  #show(...content: Node[]): void {
    this.#result.replaceChildren(...content);
    this.#result.removeAttribute('aria-busy');
  }
}
