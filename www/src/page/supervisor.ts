import { EmochatError, isFailure } from '../errors.js';
import type { Method, RequestOf, ResultOf, Setup, SharedInstance, Update } from '../protocol.js';
import type { Info, LoadOptions } from '../types.js';
import { abortable } from './abortable.js';
import { Connection, type Listeners } from './connection.js';

const MAX_STARTS = 3;

type Hooks = Pick<LoadOptions, 'until' | 'onProgress' | 'onWarning'> & { assets?: string };

/** Keeps a model running: starts its workers, and starts them again for the first call after a crash. */
export class Supervisor {
  info!: Info;
  ready!: Promise<void>;
  readonly #setup: Setup;
  readonly #hooks: Hooks;
  readonly #life = new AbortController();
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

  async request<M extends Method>(method: M, request: RequestOf<M>, listeners: Listeners = {}): Promise<ResultOf<M>> {
    const connection = await abortable(this.#connect(), listeners.signal);
    return connection.request(method, request, listeners);
  }

  /** For state that only a live worker has, and that is not worth starting one for. */
  async requestIfRunning<M extends Method>(method: M, request: RequestOf<M>): Promise<void> {
    await this.#connection?.request(method, request).catch(() => undefined);
  }

  async setRules(rules: string): Promise<void> {
    await this.request('setRules', rules);
    this.#setup.options.rules = rules;
  }

  dispose(): void {
    this.#life.abort(new EmochatError('disposed', 'This model has been disposed. Call load() for a new one.'));
    this.#connection?.close(this.#life.signal.reason);
  }

  async #connect(): Promise<Connection> {
    this.#life.signal.throwIfAborted();
    if (!this.#starting && this.#connection?.ended.aborted === false) return this.#connection;
    return (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  async #start(): Promise<Connection> {
    const restart = this.#connection !== undefined;
    const setup = { ...this.#setup };
    setup.revalidate &&= !restart;
    for (let starts = 1; ; starts++) {
      this.#life.signal.throwIfAborted();
      const connection = (this.#connection = new Connection(this.#hooks.onWarning, this.#hooks.assets));
      let threaded = false;
      try {
        await this.#load(connection, setup, (update) => {
          if (update.type === 'loading' && !restart) this.#hooks.onProgress?.(update.progress);
          if (update.type !== 'helpers') return;
          threaded = true;
          for (let started = 0; started < update.count; started++) startHelper(connection, update.instance);
        });
        return connection;
      } catch (thrown) {
        connection.close(thrown);
        if (starts === MAX_STARTS || !isFailure(thrown)) throw thrown;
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
      this.ready = loaded.then((info) => void (this.info = info));
      this.ready.then(resolve, reject);
    });
  }
}

/** The page starts the threads, and not the worker, so that it sees them die and can end them. */
function startHelper(main: Connection, instance: SharedInstance): void {
  const helper = new Connection(undefined, main.assets);
  main.ended.addEventListener('abort', () => helper.close());
  helper.request('serveThread', instance).catch((thrown: unknown) => main.close(thrown));
}
