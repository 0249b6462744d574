import type { RequestOf, ResultOf } from '../protocol.js';
import type { Runner } from './runner.js';
import type { RequestContext } from './serve.js';

/** Keeps the engine's sessions in step with the page's conversations. */
export class Sessions {
  /** The number of finished turns in each open session. */
  readonly #turns = new Map<string, number>();
  /** The stored sessions whose KV is yet to be written. That waits until the engine has prepared their next turn. */
  readonly #unsavedKv = new Map<string, RequestOf<'sessionStored'>>();
  /** The number of turns with which a session's KV was read from the store. */
  readonly #restoredTurns = new Map<string, number>();
  #writingKv = Promise.resolve();

  constructor(private readonly runner: Runner) {
    runner.onIdle = () => this.#unsavedKv.forEach(({ id }) => this.#writeKv(id));
  }

  async open(options: object, store?: string): Promise<ResultOf<'openSession'>> {
    const { savedKv } = this.runner;
    const kvFile = store === undefined ? undefined : await savedKv?.readSession(store);
    // The id is random, so that it cannot collide with that of a session from before a crash.
    const id = this.runner.runtime.openSession({
      ...options,
      id: crypto.getRandomValues(new Uint32Array(3)).join('-'),
    });
    this.runner.wake();
    const saved = this.runner.runtime.exportSession(id, 0);
    const turns = (JSON.parse(saved) as { messages: unknown[] }).messages.length / 2;
    this.#turns.set(id, turns);
    if (kvFile && savedKv?.restoreSession(id, kvFile)) this.#restoredTurns.set(id, turns);
    return { id, saved };
  }

  stored(request: RequestOf<'sessionStored'>): void {
    const { id, turns } = request;
    if (!this.#turns.has(id) || this.#restoredTurns.get(id) === turns) return;
    this.#unsavedKv.set(id, request);
    this.runner.wake();
  }

  #writeKv(id: string): void {
    const request = this.#unsavedKv.get(id);
    this.#unsavedKv.delete(id);
    if (request) this.#writingKv = Promise.all([this.#writingKv, this.runner.savedKv?.writeSession(request)]).then(() => undefined);
  }

  async run(
    { task, options, id, turns, from }: RequestOf<'runInSession'>,
    context: RequestContext,
  ): Promise<ResultOf<'runInSession'>> {
    if (this.#turns.get(id) !== turns) {
      if (from === undefined) return undefined;
      void this.close(id);
      this.runner.runtime.openSession({ id, from });
      this.#turns.set(id, turns);
    }
    const output = await this.runner.run(task, { ...options, session: id }, context);
    if (!('chat' in task) || context.signal.aborted) return { output };
    this.#turns.set(id, turns + 1);
    return { output, latest: this.runner.runtime.exportSession(id, turns) };
  }

  /** The session is closed when this returns, and its KV is stored when the promise resolves. */
  close(id: string): Promise<void> {
    this.#writeKv(id);
    this.#restoredTurns.delete(id);
    if (this.#turns.delete(id)) this.runner.runtime.closeSession(id);
    this.runner.wake();
    return this.#writingKv;
  }
}
