import type { Failure } from '../errors.js';
import type { Task } from '../protocol.js';
import type { EngineEvent, Runtime } from './core.js';
import { nextTask, post, warn } from './port.js';
import type { Caller } from './serve.js';

interface PendingCall {
  update: Caller['update'];
  resolve(output: unknown): void;
  reject(failure: unknown): void;
}

/** Steps the engine while it has work, and lets messages in between steps. */
export class Runner {
  readonly #calls = new Map<number, PendingCall>();
  #stepping = false;
  #timer?: number;
  #loadFailure?: Failure;

  constructor(readonly runtime: Runtime) {}

  run(task: Task, options: object, { signal, update }: Caller): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = this.runtime.submit(task, options);
      this.#calls.set(id, { update, resolve, reject });
      signal.addEventListener('abort', () => {
        this.runtime.cancel(id);
        this.#take(id)?.resolve(undefined);
      });
      this.wake();
    });
  }

  /** The later layers will not come. What needs only the earlier ones goes on working. */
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
    do {
      await nextTask();
      wait = this.runtime.waitMs();
      if (wait === 0) for (const event of this.runtime.step()) this.#deliver(event);
    } while (wait === 0);
    this.#stepping = false;
    if (wait !== undefined) this.#timer = setTimeout(() => this.wake(), Math.ceil(wait));
    // A call is waiting for layers. Ending this worker lets the next call take up the download.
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
