import type { Failure } from '../errors.js';
import type { RequestOf, Task } from '../protocol.js';
import type { HttpResponse } from '../requests.js';
import type { EngineEvent, Runtime } from './runtime.js';
import { nextTask, post, warn } from './port.js';
import type { SavedKv } from './saved-kv.js';
import type { RequestContext } from './serve.js';

interface PendingCall {
  update: RequestContext['update'];
  resolve(output: unknown): void;
  reject(failure: unknown): void;
}

/** Steps the engine while it has work, and handles the page's messages between steps. */
export class Runner {
  /** Present once a chat model is whole in the browser's cache. */
  savedKv?: SavedKv;
  /** Called whenever the engine has run out of work. */
  onIdle?: () => void;
  readonly #calls = new Map<number, PendingCall>();
  #stepping = false;
  #timer?: number;
  #loadFailure?: Failure;

  constructor(
    readonly runtime: Runtime,
    /** Loads what this kind of runtime fetches only once a call needs it. */
    private readonly loadOnDemand: () => Promise<void>,
  ) {}

  run(task: Task, options: object, context: RequestContext): Promise<unknown> {
    return this.#start(() => this.runtime.submit(task, options), context);
  }

  fetch({ method, path, body }: RequestOf<'fetch'>, context: RequestContext): Promise<HttpResponse> {
    const submit = (): ReturnType<Runtime['request']> => this.runtime.request(method, path, new TextEncoder().encode(body));
    return this.#start(submit, context) as Promise<HttpResponse>;
  }

  /**
   * `submit` returns a call's id, or an immediate result, or `undefined` if `loadOnDemand` must run first.
   */
  async #start(submit: () => number | object | undefined, { signal, update }: RequestContext): Promise<unknown> {
    let submitted = submit();
    if (submitted === undefined) {
      await this.loadOnDemand();
      if (signal.aborted) return undefined;
      submitted = submit();
    }
    const id = submitted;
    if (typeof id !== 'number') return id;
    return new Promise((resolve, reject) => {
      this.#calls.set(id, { update, resolve, reject });
      signal.addEventListener('abort', () => {
        this.runtime.cancel(id);
        this.#take(id)?.resolve(undefined);
      });
      this.wake();
    });
  }

  /** Notes that the remaining layers will not arrive. Calls that need only the loaded layers keep working. */
  loadFailed(failure: Failure): void {
    this.#loadFailure = failure;
    this.wake();
  }

  wake(): void {
    if (this.#stepping) return;
    this.#stepping = true;
    clearTimeout(this.#timer);
    void this.#stepUntilIdle();
  }

  async #stepUntilIdle(): Promise<void> {
    let wait: number | undefined;
    for (;;) {
      await nextTask();
      wait = this.runtime.waitMs();
      if (wait !== 0) break;
      for (const event of this.runtime.step()) this.#deliver(event);
      await this.savedKv?.exchangePrefixes();
    }
    this.#stepping = false;
    if (wait === undefined) this.onIdle?.();
    if (wait !== undefined) this.#timer = setTimeout(() => this.wake(), Math.ceil(wait));
    // A call is waiting for layers that will not arrive. Ending this worker lets the next call resume the download.
    else if (this.#loadFailure && this.#calls.size > 0) post({ type: 'fatal', failure: this.#loadFailure });
  }

  #take(id: number): PendingCall | undefined {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    return call;
  }

  #deliver(event: EngineEvent): void {
    if (event.type === 'done') this.#take(event.id)?.resolve(event.output);
    else if (event.type === 'failed') this.#take(event.id)?.reject(event.error);
    else if (event.type === 'warning') warn(event.code, event.message);
    else this.#calls.get(event.id)?.update(event);
  }
}
