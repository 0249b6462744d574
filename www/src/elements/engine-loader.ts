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

/** About the weight of a heavy page. Anything larger is the visitor's decision. */
const ASK_ABOVE_BYTES = 20e6;
/** The library goes on trying for minutes, and the visitor should hear why nothing moves. */
const STALLED_AFTER_MS = 8000;

/** How an engine refuses what needs layers that it lacks. */
const NEEDS_MORE_LAYERS = ['emo_only_model', 'classifier_mismatch'];

export function isEmoOnly({ info }: Emochat): boolean {
  return (info as Info & { emoOnly: boolean }).emoOnly;
}

export type LoaderState =
  | { name: 'idle' | 'asking' }
  | { name: 'checking' | 'loading'; progress?: LoadProgress; stalled?: boolean }
  | { name: 'ready'; offersUpdate: boolean }
  | { name: 'failed'; error: unknown };

/** Brings one engine up, asking before a large download, and tells its watchers of each step. */
export class EngineLoader {
  state: LoaderState = { name: 'idle' };
  size: ModelSize | undefined;
  /** Set as soon as labels work, which is before the last layers arrive. */
  engine: Emochat | undefined;

  #options: LoadOptions;
  readonly #changes = new EventTarget();
  #attempt = new AbortController();
  #mayDownload = false;
  #stallTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(options: LoadOptions) {
    this.#options = options;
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

  /** Starts unless it has started. `mayDownload` waives the question, also one already showing. */
  prepare(mayDownload = false): void {
    const waived = mayDownload && !this.#mayDownload;
    this.#mayDownload ||= mayDownload;
    if (this.state.name === 'idle' || (waived && this.state.name === 'asking')) this.retry();
  }

  /** Gives up `only`. The smaller engine ends first, and a visitor who has agreed to a download is not asked again. */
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
    this.#breakOff({ name: 'asking' });
    this.#mayDownload = false;
  }

  /** Ends the engine first, because a download holds the lock that deleting needs. */
  async removeStored(id: string): Promise<void> {
    this.#mayDownload = false;
    this.size &&= { bytes: this.size.bytes, cached: false };
    this.#stop({ name: 'asking' });
    await deleteModel(id);
  }

  close(): void {
    this.#stop({ name: 'idle' });
  }

  /** Waits through questions and failures, which the visitor can still resolve. */
  async #whenUsable(signal: AbortSignal, until: LoadOptions['until'] = 'emo'): Promise<Emochat> {
    for (;;) {
      signal.throwIfAborted();
      if (this.engine && (until === 'emo' || this.state.name === 'ready')) return this.engine;
      const waiting = new AbortController();
      await new Promise((wake) => {
        this.#changes.addEventListener('change', wake, { signal: waiting.signal });
        signal.addEventListener('abort', wake, { signal: waiting.signal });
      });
      waiting.abort();
    }
  }

  /** Does `work` once there is an engine. If that one is ended, or proves too small, the work waits for the next. */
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
    const { bytes = Infinity, cached, outdated } = await this.#measure(signal);
    if (this.#mayDownload || (!cached && bytes <= ASK_ABOVE_BYTES)) return this.#load(true, signal);
    if (cached || outdated) return this.#load(false, signal);
    this.#enter({ name: 'asking' });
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

  /** A load that did not have to ask has not looked whether there is an older version to fall back on. */
  #breakOff(state: LoaderState): void {
    this.#stop(state);
    if (!this.#mayDownload || this.size?.outdated) return;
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
