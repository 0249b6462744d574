import {
  deleteModel,
  EmochatError,
  load,
  modelSize,
  type Emochat,
  type Info,
  type LoadOptions,
  type LoadProgress,
  type ModelSize,
} from '../index.js';
import { logProblem } from './problems.js';

/** The visitor is asked before a download larger than this, which is about the size of a heavy page. */
export const ASK_ABOVE_BYTES = 20e6;
/** A model that only labels may be a little larger, once the visitor has done something that asks for a label. */
const ASK_ABOVE_BYTES_FOR_ENCODER_IN_USE = 25e6;
/** A download retries for minutes, so after this long without progress the visitor is told that it has stalled. */
export const STALLED_AFTER_MS = 8000;

/** The error codes with which an emo-only engine refuses a call that needs the whole model. */
const NEEDS_MORE_LAYERS = ['emo_only_model', 'classifier_mismatch'];

export function isEmoOnly({ info }: Emochat): boolean {
  return (info as Info & { emoOnly: boolean }).emoOnly;
}

export type LoaderState =
  | { name: 'idle' | 'asking' }
  | { name: 'checking' | 'loading'; progress?: LoadProgress; stalled?: boolean }
  | { name: 'ready'; offersUpdate: boolean }
  | { name: 'failed'; error: unknown };

/** Loads one engine, asking before a large download, and tells its watchers of each step. */
export class EngineLoader {
  state: LoaderState = { name: 'idle' };
  size: ModelSize | undefined;
  /** Set as soon as labels work, which is before the last layers arrive. */
  engine: Emochat | undefined;

  #options: LoadOptions;
  readonly #changes = new EventTarget();
  #attempt = new AbortController();
  #mayDownload = false;
  /** A visitor who has cancelled a download or removed the model is asked, however they use it. */
  #use: 'none' | 'begun' | 'declined' = 'none';
  #stallTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(options: LoadOptions) {
    this.#options = options;
  }

  /** Resolves when one of the loaders changes, or `signal` aborts. */
  static async nextChange(loaders: EngineLoader[], signal: AbortSignal): Promise<void> {
    const waiting = new AbortController();
    await new Promise((wake) => {
      for (const loader of loaders) loader.#changes.addEventListener('change', wake, { signal: waiting.signal });
      signal.addEventListener('abort', wake, { signal: waiting.signal });
    });
    waiting.abort();
  }

  /** Whether a load that was allowed to download is under way. */
  get downloading(): boolean {
    return this.#mayDownload && this.state.name === 'loading';
  }

  /** Calls `watcher` now and on every change, until `signal` aborts. */
  watch(watcher: () => void, signal: AbortSignal): void {
    this.#changes.addEventListener('change', watcher, { signal });
    watcher();
  }

  /** Starts loading, unless it has started. `mayDownload` skips asking the visitor, even if the question is showing. */
  prepare(mayDownload = false): void {
    const waived = mayDownload && !this.#mayDownload;
    this.#mayDownload ||= mayDownload;
    if (this.state.name === 'idle' || (waived && this.state.name === 'asking')) this.retry();
  }

  /** Like `prepare`, for when it is the visitor who wants a label, and not the page that has loaded. */
  prepareForUse(): void {
    const isFirst = this.#use === 'none';
    if (isFirst) this.#use = 'begun';
    if (isFirst && this.state.name === 'asking' && this.size && this.#isSmall(this.size)) this.retry();
    else this.prepare();
  }

  /** Replaces an emo-only engine with the whole model. A visitor who has agreed to a download is not asked again. */
  requireWhole(): void {
    if (!this.#options.only) return;
    this.#options = { ...this.#options, only: undefined };
    if (this.state.name === 'idle' || (this.engine && !isEmoOnly(this.engine))) return;
    this.size = undefined;
    this.retry();
  }

  /** Downloads the model, or its update. */
  accept(): void {
    this.#mayDownload = true;
    this.retry();
  }

  retry(): void {
    this.#begin((signal) => (this.#mayDownload ? this.#load(true, signal) : this.#loadOrAsk(signal)));
  }

  /** Starts the version that is on the device, and leaves its update for later. */
  useStored(): void {
    this.#mayDownload = false;
    this.#begin((signal) => this.#load(false, signal));
  }

  declineUpdate(): void {
    if (this.state.name === 'ready') this.#enter({ name: 'ready', offersUpdate: false });
  }

  /** Ends the engine or its download, and asks again before the next one. */
  cancel(): void {
    this.#use = 'declined';
    this.#breakOff({ name: 'asking' });
    this.#mayDownload = false;
  }

  /** Ends the engine first, because a download holds the lock that deleting needs. */
  async removeStored(id: string): Promise<void> {
    this.#mayDownload = false;
    this.size &&= { bytes: this.size.bytes, cached: false };
    if (this.state.name !== 'idle') {
      this.#use = 'declined';
      this.#stop({ name: 'asking' });
    }
    await deleteModel(id);
  }

  close(): void {
    this.#stop({ name: 'idle' });
  }

  /**
   * Waits for an engine. It keeps waiting after a failure or a question, since the visitor can still retry or agree.
   */
  async #whenUsable(signal: AbortSignal, until: LoadOptions['until'] = 'emo'): Promise<Emochat> {
    for (;;) {
      signal.throwIfAborted();
      if (this.engine && (until === 'emo' || this.state.name === 'ready')) return this.engine;
      await EngineLoader.nextChange([this], signal);
    }
  }

  /**
   * Does `work` once there is an engine.
   * If that one is ended, or turns out to be emo-only, the work waits for the next.
   */
  async withEngine<T>(
    work: (engine: Emochat) => Promise<T>,
    signal: AbortSignal,
    until?: LoadOptions['until'],
  ): Promise<T> {
    for (;;) {
      const engine = await this.#whenUsable(signal, until);
      try {
        return await work(engine);
      } catch (error) {
        const needsMore = error instanceof EmochatError && NEEDS_MORE_LAYERS.includes(error.code);
        if (needsMore && engine === this.engine) this.requireWhole();
        if (engine === this.engine) throw error;
      }
    }
  }

  #begin(bringUp: (signal: AbortSignal) => Promise<void>): void {
    this.#stop({ name: 'checking' });
    const { signal } = this.#attempt;
    bringUp(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      logProblem(error);
      this.#breakOff({ name: 'failed', error });
    });
  }

  async #measure(signal: AbortSignal): Promise<ModelSize> {
    const size = await modelSize(this.#options.model, { ...this.#options, signal });
    signal.throwIfAborted();
    return (this.size = size);
  }

  async #loadOrAsk(signal: AbortSignal): Promise<void> {
    const size = await this.#measure(signal);
    if (this.#mayDownload || (!size.cached && this.#isSmall(size))) return this.#load(true, signal);
    if (size.cached || size.outdated) return this.#load(false, signal);
    this.#enter({ name: 'asking' });
  }

  #isSmall({ bytes = Infinity, kind }: ModelSize): boolean {
    return bytes <= (kind === 'encoder' && this.#use === 'begun' ? ASK_ABOVE_BYTES_FOR_ENCODER_IN_USE : ASK_ABOVE_BYTES);
  }

  async #load(update: boolean, signal: AbortSignal): Promise<void> {
    this.#enter({ name: 'loading' });
    const onProgress = (progress: LoadProgress): void => {
      if (signal.aborted || this.state.name !== 'loading') return;
      if (progress.total) this.size ??= { bytes: progress.total, cached: progress.phase === 'load' };
      this.#enter({ name: 'loading', progress });
    };
    const engine = await load({ ...this.#options, update, until: 'emo', signal, onProgress });
    if (signal.aborted) return engine.dispose();
    this.engine = engine;
    this.#enter(this.state);
    await engine.ready;
    if (signal.aborted) return;
    const offersUpdate = !update && engine.info.cached && this.size?.outdated === true;
    if (!offersUpdate) this.size &&= { bytes: this.size.bytes, cached: engine.info.cacheReason === undefined };
    this.#enter({ name: 'ready', offersUpdate });
  }

  /**
   * Stops the load and measures again. After a cancel that tells how much is left, and after a load that began without
   * asking it tells whether an older cached version can be offered.
   */
  #breakOff(state: LoaderState): void {
    this.#stop(state);
    if (state.name === 'failed' && (!this.#mayDownload || this.size?.outdated)) return;
    this.#measure(this.#attempt.signal).then(
      () => this.#enter(this.state),
      () => undefined,
    );
  }

  #stop(state: LoaderState): void {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    void this.engine?.dispose();
    this.engine = undefined;
    this.#enter(state);
  }

  #enter(state: LoaderState): void {
    this.state = state;
    clearTimeout(this.#stallTimer);
    if (state.name === 'checking' || state.name === 'loading') {
      const needsNetwork = (state.progress?.phase ?? 'download') === 'download';
      const stall = (): void => this.#enter({ ...state, stalled: true });
      if (needsNetwork && !state.stalled) this.#stallTimer = setTimeout(stall, STALLED_AFTER_MS);
    }
    this.#changes.dispatchEvent(new Event('change'));
  }
}
