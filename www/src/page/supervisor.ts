import { EmochatError, isFailure } from '../errors.js';
import type { Method, RequestOf, ResultOf, Setup, Update } from '../protocol.js';
import { askToPersist } from '../storage/persistence.js';
import type { Info, LoadOptions } from '../types.js';
import { abortable } from './abortable.js';
import { Connection, type Listeners } from './connection.js';
import { WORKER } from './model-assets.js';

const MAX_STARTS = 3;

/** A crash with threads may be the browser's fault, so it turns threads off for every later load of the page. */
let threadsCrashed = false;

type Hooks = Pick<LoadOptions, 'until' | 'onProgress' | 'onWarning'> & { assets?: string };

/** Keeps a model running: starts its workers, and starts them again for the first call after a crash. */
export class Supervisor {
  info!: Info;
  ready!: Promise<void>;
  readonly #setup: Setup;
  readonly #hooks: Hooks;
  readonly #lifetime = new AbortController();
  #connection?: Connection;
  #starting?: Promise<Connection>;

  private constructor(setup: Setup, hooks: Hooks) {
    this.#setup = setup;
    this.#hooks = hooks;
  }

  static async start(setup: Setup, hooks: Hooks, signal?: AbortSignal): Promise<Supervisor> {
    signal?.throwIfAborted();
    const supervisor = new Supervisor(setup, hooks);
    try {
      await abortable(supervisor.#connect(), signal);
      return supervisor;
    } catch (thrown) {
      supervisor.dispose();
      throw thrown;
    }
  }

  /** Aborts when the model is disposed. */
  get disposed(): AbortSignal {
    return this.#lifetime.signal;
  }

  async request<M extends Method>(method: M, request: RequestOf<M>, listeners: Listeners = {}): Promise<ResultOf<M>> {
    const connection = await abortable(this.#connect(), listeners.signal);
    return connection.request(method, request, listeners);
  }

  /** Sends a request only to a worker that is running, and ignores a failure. */
  async requestIfRunning<M extends Method>(method: M, request: RequestOf<M>): Promise<void> {
    await this.#connection?.request(method, request).catch(() => undefined);
  }

  async setRules(rules: string): Promise<void> {
    await this.request('setRules', rules);
    this.#setup.options.rules = rules;
  }

  dispose(): void {
    this.#lifetime.abort(new EmochatError('disposed', 'This model has been disposed. Call load() for a new one.'));
    this.#connection?.close(this.#lifetime.signal.reason);
  }

  async #connect(): Promise<Connection> {
    this.#lifetime.signal.throwIfAborted();
    if (!this.#starting && this.#connection?.ended.aborted === false) return this.#connection;
    return (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  async #start(): Promise<Connection> {
    const restart = this.#connection !== undefined;
    const setup = { ...this.#setup };
    setup.revalidate &&= !restart;
    for (let starts = 1; ; starts++) {
      this.#lifetime.signal.throwIfAborted();
      const connection = (this.#connection = new Connection(WORKER, this.#hooks.assets, this.#hooks.onWarning));
      let helpers: Connection[] = [];
      try {
        await this.#load(connection, { ...setup, threadsCrashed }, (update) => {
          if (update.type === 'loading' && !restart) this.#hooks.onProgress?.(update.progress);
          // A worker whose folder has changed its kind starts two runtimes, and each asks for helpers.
          if (update.type === 'helpers' && helpers.length === 0) helpers = startHelpers(connection, update.count);
          if (update.type !== 'memory-grown') return;
          for (const helper of helpers) {
            helper.request('serveThread', update.instance).catch((thrown: unknown) => connection.close(thrown));
          }
        });
        return connection;
      } catch (thrown) {
        connection.close(thrown);
        if (starts === MAX_STARTS || !isFailure(thrown)) throw thrown;
        const threaded = helpers.length > 0;
        if (thrown.code === 'model_changed') setup.revalidate = true;
        else if (threaded && ['worker_crashed', 'model_too_large'].includes(thrown.code)) setup.sharedMemory = false;
        else throw thrown;
      }
    }
  }

  #load(connection: Connection, setup: Setup, onUpdate: (update: Update) => void): Promise<void> {
    // Resolves when the model can be used, which may be before `ready`.
    return new Promise((resolve, reject) => {
      const loaded = connection.request('load', setup, {
        onUpdate: (update) => {
          if (update.type !== 'emo-ready') return onUpdate(update);
          this.info = update.info;
          if (this.#hooks.until === 'emo') resolve();
        },
      });
      this.ready = loaded.then((info) => {
        this.info = info;
        if (!info.cached && info.cacheReason === undefined) askToPersist();
      });
      this.ready.then(resolve, reject);
    });
  }
}

/**
 * The page, and not the model's worker, starts the helper threads, so that it notices their crashes and can end them.
 * They start early, so that their script is fetched while the network is known to work.
 */
function startHelpers(main: Connection, count: number): Connection[] {
  const helpers = Array.from({ length: count }, () => new Connection(WORKER, main.assets));
  main.ended.addEventListener('abort', () => {
    const reason: unknown = main.ended.reason;
    threadsCrashed ||= isFailure(reason) && reason.code === 'worker_crashed';
    for (const helper of helpers) helper.close();
  });
  return helpers;
}
