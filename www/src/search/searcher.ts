/** Keeps a search worker running: starts it, and starts it again for the first call after a crash. */
import { assetUrl, checkPlatform } from '#platform';
import { EmochatError } from '../errors.js';
import { abortable } from '../page/abortable.js';
import { folderOf } from '../page/arguments.js';
import { asset } from '../page/assets.js';
import { Connection, type Listeners } from '../page/connection.js';
import type { RequestOf, ResultOf } from '../protocol.js';
import type { Modules, SearchMethods } from './protocol.js';
import type { OpenOptions } from './types.js';

const WORKER = asset('search-worker.js', () => new URL('./search-worker.js', import.meta.url));
const SEARCH = asset('search.wasm', () => new URL('./search.wasm', import.meta.url));
const ENCODER = asset('encoder.wasm', () => new URL('./encoder.wasm', import.meta.url));

/** Opens the index or embedder in a new worker, at the start and again after a crash. */
type Initializer = (connection: Connection, modules: Modules, listeners: Listeners) => Promise<unknown>;

interface EncoderLoad {
  done: Promise<void>;
  stop: AbortController;
  /** The callers that have not given up. */
  users: number;
}

interface Running {
  connection: Connection;
  opened: Promise<unknown>;
  encoders?: EncoderLoad;
}

export class Searcher {
  readonly #initialize: Initializer;
  readonly #assets?: string;
  readonly #listeners: Listeners;
  #running?: Running;
  #disposed = false;

  private constructor(initialize: Initializer, { assets, onProgress }: OpenOptions) {
    this.#initialize = initialize;
    this.#assets = folderOf('assets', assets);
    this.#listeners = { onUpdate: (update) => update.type === 'loading' && onProgress?.(update.progress) };
  }

  static async start(initialize: Initializer, options: OpenOptions): Promise<Searcher> {
    checkPlatform();
    options.signal?.throwIfAborted();
    const searcher = new Searcher(initialize, options);
    try {
      await abortable(searcher.#run(), options.signal);
      return searcher;
    } catch (thrown) {
      searcher.dispose();
      throw thrown;
    }
  }

  async request<M extends keyof SearchMethods>(method: M, request: RequestOf<M>, signal?: AbortSignal): Promise<ResultOf<M>> {
    const { connection } = await abortable(this.#run(), signal);
    return connection.request(method, request, { signal });
  }

  /** All callers share one download, which stops once all have aborted. After a failure, the next call tries again. */
  async loadEncoders(signal?: AbortSignal): Promise<void> {
    const running = await abortable(this.#run(), signal);
    const load = (running.encoders ??= this.#startLoad(running.connection));
    load.users += 1;
    try {
      await abortable(load.done, signal);
    } catch (thrown) {
      load.users -= 1;
      if (load.users === 0) {
        running.encoders = undefined;
        load.stop.abort();
      }
      throw thrown;
    }
  }

  dispose(): void {
    this.#disposed = true;
    this.#running?.connection.close(disposed());
  }

  #startLoad(connection: Connection): EncoderLoad {
    const stop = new AbortController();
    return { done: connection.request('loadEncoders', null, { ...this.#listeners, signal: stop.signal }), stop, users: 0 };
  }

  async #run(): Promise<Running> {
    if (this.#disposed) throw disposed();
    if (this.#running?.connection.ended.aborted !== false) {
      const connection = new Connection(WORKER, this.#assets);
      const modules = { search: assetUrl(SEARCH, this.#assets), encoder: assetUrl(ENCODER, this.#assets) };
      this.#running = { connection, opened: this.#initialize(connection, modules, this.#listeners) };
      this.#running.opened.catch((thrown: unknown) => connection.close(thrown));
    }
    const running = this.#running;
    await running.opened;
    return running;
  }
}

function disposed(): EmochatError {
  return new EmochatError('disposed', 'This index or embedder has been disposed. Open it again.');
}
