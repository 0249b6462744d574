/** The app's two models, and which of them labels what. */
import { EngineLoader } from '../src/elements/engine-loader.js';
import type { Language } from '../src/index.js';

export const MINI_NAME = 'emo-mini';

/** Defined by scripts/build-site.mjs. */
declare const SITE_HAS_MINI: boolean;
declare const SITE_HAS_LARGE: boolean;

const LARGE_QUERY = '?large';
/** The address chooses the chat model, so a reload or a bookmark keeps the choice. */
export const USES_LARGE = SITE_HAS_LARGE && location.search === LARGE_QUERY;
/** The address of the app with its other chat model, if the site has two. */
export const OTHER_MODEL_LINK = SITE_HAS_LARGE ? (USES_LARGE ? './' : LARGE_QUERY) : undefined;
export const CHAT_URL = new URL(USES_LARGE ? 'large-model/' : 'model/', location.href).href;
export const MINI_URL = new URL('emo-mini/', location.href).href;

export class Models {
  readonly chat: EngineLoader;
  /** `emo-mini`, which loads at its first use. On a site without it, the chat model does its work. */
  readonly mini: EngineLoader | undefined;

  constructor(language: Language) {
    this.chat = new EngineLoader({ model: CHAT_URL, language });
    this.mini = SITE_HAS_MINI ? new EngineLoader({ model: MINI_URL, language }) : undefined;
  }

  get all(): EngineLoader[] {
    return this.mini ? [this.chat, this.mini] : [this.chat];
  }

  /** The chat model labels messages with its own layers. `emo-mini` stands in until that is on the device. */
  forMessages(signal: AbortSignal): Promise<EngineLoader> {
    // The large model would take seconds for each label.
    if (USES_LARGE) return this.forFiles(signal);
    return firstUsable(this.chat, this.mini, isFarFromReady, signal);
  }

  /** `emo-mini` labels files. The chat model stands in if that fails to load, as at a first use with no network. */
  forFiles(signal: AbortSignal): Promise<EngineLoader> {
    return firstUsable(this.mini ?? this.chat, this.mini && this.chat, ({ state }) => state.name === 'failed', signal);
  }

  /** Only `emo-mini` finds aspects and themes. On a site without it, the one model may be `emo-mini` itself. */
  forFindings(): EngineLoader {
    const loader = this.mini ?? this.chat;
    loader.prepareForUse();
    return loader;
  }

  /** A classifier works only on the model that it was learned on, which its file names. */
  forClassifier(file: string): EngineLoader {
    const loader = (modelNamedIn(file) === MINI_NAME && this.mini) || this.chat;
    loader.prepareForUse();
    return loader;
  }
}

function modelNamedIn(classifier: string): unknown {
  try {
    return (JSON.parse(classifier) as { model?: unknown }).model;
  } catch {
    // The engine says what is wrong with it, and the smaller model is enough for that.
    return MINI_NAME;
  }
}

/** Whether a model waits for the visitor or the network. One that starts from the device is worth waiting for. */
function isFarFromReady({ state }: EngineLoader): boolean {
  if (state.name !== 'checking' && state.name !== 'loading') return state.name !== 'idle';
  return state.stalled === true || (state.progress !== undefined && state.progress.phase !== 'load');
}

/** Waits until `preferred` has an engine, or else `standIn`, which is started only when `isHeldUp(preferred)`. */
async function firstUsable(
  preferred: EngineLoader,
  standIn: EngineLoader | undefined,
  isHeldUp: (preferred: EngineLoader) => boolean,
  signal: AbortSignal,
): Promise<EngineLoader> {
  preferred.prepareForUse();
  for (;;) {
    signal.throwIfAborted();
    if (preferred.engine || !standIn) return preferred;
    if (isHeldUp(preferred)) {
      standIn.prepareForUse();
      if (standIn.engine) return standIn;
    }
    await EngineLoader.nextChange([preferred, standIn], signal);
  }
}
