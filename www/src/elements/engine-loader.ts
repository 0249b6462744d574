import { load, modelSize, type Emochat, type LoadOptions, type LoadProgress, type ModelSize } from '../index.js';
import { messageOf } from './dom.js';

/** About the weight of a heavy page. Anything larger is the visitor's decision. */
const ASK_ABOVE_BYTES = 20e6;

export type LoaderState =
  | { name: 'idle' | 'checking' | 'asking' | 'ready' }
  | { name: 'loading'; progress?: LoadProgress }
  | { name: 'failed'; message: string };

/** Brings one engine up, asking before a large download, and tells its watchers of each step. */
export class EngineLoader {
  state: LoaderState = { name: 'idle' };
  size: ModelSize | undefined;
  /** Set as soon as labels work, which is before the last layers arrive. */
  engine: Emochat | undefined;

  readonly #options: LoadOptions;
  readonly #changes = new EventTarget();
  #attempt = new AbortController();
  #mayDownload = false;

  constructor(options: LoadOptions) {
    this.#options = options;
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

  accept(): void {
    this.#mayDownload = true;
    this.retry();
  }

  retry(): void {
    this.#stop({ name: 'checking' });
    const { signal } = this.#attempt;
    this.#bringUp(signal).catch((error: unknown) => {
      if (!signal.aborted) this.#stop({ name: 'failed', message: messageOf(error) });
    });
  }

  /** Ends the engine or its download, and asks again before the next one. */
  cancel(): void {
    this.#mayDownload = false;
    this.#stop({ name: 'asking' });
  }

  close(): void {
    this.#stop({ name: 'idle' });
  }

  /** Waits through questions and failures, which the visitor can still resolve. */
  async whenUsable(signal: AbortSignal): Promise<Emochat> {
    for (;;) {
      signal.throwIfAborted();
      if (this.engine) return this.engine;
      const waiting = new AbortController();
      await new Promise((wake) => {
        this.#changes.addEventListener('change', wake, { signal: waiting.signal });
        signal.addEventListener('abort', wake, { signal: waiting.signal });
      });
      waiting.abort();
    }
  }

  async #bringUp(signal: AbortSignal): Promise<void> {
    if (!this.#mayDownload) {
      const size = await modelSize(this.#options.model, { ...this.#options, signal });
      signal.throwIfAborted();
      this.size = size;
      if (!size.cached && (size.bytes ?? Infinity) > ASK_ABOVE_BYTES) return this.#enter({ name: 'asking' });
    }

    this.#enter({ name: 'loading' });
    const onProgress = (progress: LoadProgress): void => {
      if (signal.aborted || this.state.name !== 'loading') return;
      if (progress.total) this.size ??= { bytes: progress.total, cached: progress.phase === 'load' };
      this.#enter({ name: 'loading', progress });
    };
    const engine = await load({ ...this.#options, until: 'emo', signal, onProgress });
    if (signal.aborted) return engine.dispose();
    this.engine = engine;
    this.#enter(this.state);
    await engine.ready;
    if (!signal.aborted) this.#enter({ name: 'ready' });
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
    this.#changes.dispatchEvent(new Event('change'));
  }
}
