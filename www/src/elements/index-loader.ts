import { deleteModel, type LoadProgress } from '../index.js';
import { abortable } from '../page/abortable.js';
import { MEASURE, type Finder } from '../search/finder.js';
import type { EncoderSize } from '../search/protocol.js';
import { ASK_ABOVE_BYTES, STALLED_AFTER_MS } from './engine-loader.js';
import { logProblem } from './problems.js';

/** The state of the encoders. `checking` includes reading them from the device, and `loading` is a download. */
export type EncoderState =
  | { name: 'idle' | 'checking' | 'asking' | 'ready' }
  | { name: 'loading'; progress?: LoadProgress; stalled?: boolean }
  | { name: 'failed'; error: unknown };

export type Consent = 'agreed' | 'postponed';

interface OpenIndex {
  opening: Promise<Finder>;
  stop: AbortController;
  isOpen?: boolean;
}

/** Opens a site's index, and loads its encoders, asking before a large download. It tells its watchers of each step. */
export class IndexLoader {
  state: EncoderState = { name: 'idle' };
  size: EncoderSize = { bytes: 0, storedBytes: 0 };
  /** What the visitor has said about the download. */
  consent: Consent | undefined;

  readonly #address: string;
  readonly #neverAsks: boolean;
  readonly #changes = new EventTarget();
  #index: OpenIndex | undefined;
  #attempt = new AbortController();
  #stallTimer: ReturnType<typeof setTimeout> | undefined;

  /** The index is closed when `until` aborts. */
  constructor(address: string, until: AbortSignal, neverAsks = false) {
    this.#address = address;
    this.#neverAsks = neverAsks;
    until.addEventListener('abort', () => this.#close(), { once: true });
  }

  /** Calls `watcher` now and on every change, until `signal` aborts. */
  watch(watcher: () => void, signal: AbortSignal): void {
    this.#changes.addEventListener('change', watcher, { signal });
    watcher();
  }

  /** Resolves once `condition` holds for the state. */
  async when(condition: (state: EncoderState) => boolean, signal: AbortSignal): Promise<void> {
    while (!condition(this.state)) {
      await abortable(new Promise((wake) => this.#changes.addEventListener('change', wake, { once: true, signal })), signal);
    }
  }

  /** Resolves as soon as keywords work. After a failure, the next call tries again. */
  open(): Promise<Finder> {
    if (this.#index) return this.#index.opening;
    const stop = new AbortController();
    const options = { signal: stop.signal, onProgress: (progress: LoadProgress) => this.#onProgress(progress) };
    const opening = import('../search/index.js').then(({ openIndex }) => openIndex(this.#address, options) as Promise<Finder>);
    const index: OpenIndex = { opening, stop };
    opening.then(
      () => (index.isOpen = true),
      () => this.#index === index && (this.#index = undefined),
    );
    this.#index = index;
    return opening;
  }

  /** Loads the encoders or asks for them, unless that has begun. */
  prepare(): void {
    if (this.state.name !== 'idle') return;
    this.#begin({ name: 'checking' }, async (index, signal) => {
      this.size = await index[MEASURE](signal);
      const missing = this.size.bytes - this.size.storedBytes;
      if (missing > 0) {
        const isSmall = missing <= ASK_ABOVE_BYTES && this.consent !== 'postponed';
        if (!isSmall && !this.#neverAsks && this.consent !== 'agreed') return { name: 'asking' };
        this.#enter({ name: 'loading' });
      }
      await index.prepare({ signal });
      return { name: 'ready' };
    });
  }

  accept(): void {
    this.consent = 'agreed';
    this.#begin({ name: 'loading' }, async (index, signal) => {
      await index.prepare({ signal });
      return { name: 'ready' };
    });
  }

  setConsent(consent: Consent | undefined): void {
    this.consent = consent;
    this.#enter(this.state);
  }

  /** Stops whatever is being downloaded. What has arrived of the encoders is kept, and the rest is offered. */
  cancel(): void {
    if (this.#index?.isOpen !== true) return this.#close();
    if (this.state.name !== 'loading') return;
    this.consent = undefined;
    const { progress } = this.state;
    if (progress) this.size = { bytes: progress.total, storedBytes: progress.loaded };
    this.#begin({ name: 'asking' }, async (index, signal) => {
      this.size = await index[MEASURE](signal);
      return { name: 'asking' };
    });
  }

  /** Closes the index first, so that no download goes on to store more of it. */
  async removeStored(id: string): Promise<void> {
    this.consent = undefined;
    this.#close();
    await deleteModel(id);
  }

  #close(): void {
    this.#attempt.abort();
    this.#index?.stop.abort();
    this.#index?.opening.then((index) => index.dispose()).catch(() => undefined);
    this.#index = undefined;
    this.#enter({ name: 'idle' });
  }

  /** Stops any earlier attempt, stays in `state` while `work` runs, and then enters the state that it returns. */
  #begin(state: EncoderState, work: (index: Finder, signal: AbortSignal) => Promise<EncoderState>): void {
    this.#attempt.abort();
    const { signal } = (this.#attempt = new AbortController());
    this.#enter(state);
    this.open()
      .then((index) => work(index, signal))
      .then(
        (next) => signal.aborted || this.#enter(next),
        (error: unknown) => {
          if (signal.aborted) return;
          logProblem(error);
          this.#enter({ name: 'failed', error });
        },
      );
  }

  #onProgress(progress: LoadProgress): void {
    if (this.state.name === 'checking' && progress.phase !== 'download') this.#enter(this.state);
    else if (this.state.name === 'checking' || this.state.name === 'loading') this.#enter({ name: 'loading', progress });
  }

  #enter(state: EncoderState): void {
    this.state = state;
    clearTimeout(this.#stallTimer);
    if (state.name === 'checking' || (state.name === 'loading' && !state.stalled)) {
      this.#stallTimer = setTimeout(() => this.#enter({ ...state, name: 'loading', stalled: true }), STALLED_AFTER_MS);
    }
    this.#changes.dispatchEvent(new Event('change'));
  }
}
