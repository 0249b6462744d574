import type { Language, Risk } from '../index.js';
import { ChatBox, type ChatModel } from './chat-box.js';
import { element } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import { IndexLoader } from './index-loader.js';
import { LABEL_ATTRIBUTES, Labeller } from './labeller.js';
import { LoadStatus } from './load-status.js';
import { MODEL_ATTRIBUTES, ModelElement } from './model-element.js';
import { SavedConversation } from './saved-conversation.js';
import { css } from './styles/css.js';
import { WORDS } from './words.js';

const REPLY_ATTRIBUTES: Record<Risk, string> = { self_harm: 'self-harm-reply', medical: 'medical-reply' };

const HOST_STYLES = css`
  :host {
    display: flex;
    flex-direction: column;
    box-sizing: border-box;
    height: 28rem;
    min-height: 0;
    /* Unlike hidden, this keeps a flex row from squeezing the box to nothing. */
    overflow: clip;
    color: var(--emo-text, CanvasText);
    background: var(--emo-background, Canvas);
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
  }
  /* Only this sets the box's intrinsic width, so no message or state can change it. */
  :host::before {
    content: '';
    display: grid;
    grid-template-columns: minmax(14rem, 26rem);
  }
  :host > .emo-status {
    contain: inline-size;
    margin: 0.75em 0.75em 0;
  }
  /* A help box offers its chat model only once there is small talk, and not beside the search model's notice. */
  .emo-status[data-state='asking']:is([data-unneeded], :has(+ .emo-chat > .emo-status)) {
    display: none;
  }
  slot {
    display: block;
    margin: auto;
    text-align: center;
    color: var(--_muted);
  }
`;

/** `<emo-chat model="…">`: a chat box with a mood badge on each message. With `index`, a help box. */
export class EmoChatElement extends ModelElement {
  static readonly observedAttributes = [...MODEL_ATTRIBUTES, ...LABEL_ATTRIBUTES, 'system', 'index'];

  readonly #box = new ChatBox(element('slot'), {
    system: () => this.getAttribute('system') ?? undefined,
    safetyReply: (risk) => this.getAttribute(REPLY_ATTRIBUTES[risk])?.trim(),
    onEmotion: (emotion) => this.announce('emotion', emotion),
    onReply: (reply) => this.announce('reply', reply),
    onSiteReply: (reply) => this.announce('reply', reply),
    onSmallTalk: (): void => this.#status.root.removeAttribute('data-unneeded'),
  });
  readonly #status = new LoadStatus(() => this.#box.composer.field.focus());

  constructor() {
    super(HOST_STYLES);
    this.shadowRoot?.append(this.#box.root);
  }

  protected attach(share: () => EngineLoader, language: Language, until: AbortSignal): void {
    const index = this.getAttribute('index');
    const loader = index === null || this.hasAttribute('model') ? share() : undefined;
    if (loader) {
      this.shadowRoot?.prepend(this.#status.root);
      this.#status.follow(loader, WORDS[language], until);
    } else this.#status.root.remove();
    this.#status.root.toggleAttribute('data-unneeded', index !== null);
    const autoloads = this.hasAttribute('autoload');
    const help = index === null ? undefined : { site: new IndexLoader(index, until, autoloads), saved: new SavedConversation(index) };
    this.#box.use({ language, model: loader && this.#modelOn(loader), ...help }, until);
    this.#box.restore();
    // Back may show this page as it was left, while the conversation went on elsewhere.
    if (help) window.addEventListener('pageshow', ({ persisted }) => persisted && this.#box.restore(), { signal: until });
    // New settings start a new chat, while a box that only leaves the page keeps its conversation for the next.
    until.addEventListener('abort', () => this.isConnected && this.#box.clear(), { once: true });
    loader?.prepare();
    if (autoloads) help?.site.prepare();
  }

  #modelOn(loader: EngineLoader): ChatModel {
    const labeller = new Labeller(this);
    return { loader, label: (text, signal) => loader.withEngine((engine) => labeller.label(engine, text, signal), signal) };
  }
}
