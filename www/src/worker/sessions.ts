import type { Checkpoint, RequestOf, ResultOf } from '../protocol.js';
import type { Caller, Runner } from './runner.js';

/** Keeps the engine's sessions in step with the page's checkpoints. */
export class Sessions {
  /** Finished turns of each open session. */
  readonly #turns = new Map<string, number>();

  constructor(private readonly runner: Runner) {}

  open(options: object): Checkpoint {
    // Random, so that it cannot meet the id of a session from before a crash.
    const id = this.runner.runtime.openSession({
      ...options,
      id: crypto.getRandomValues(new Uint32Array(3)).join('-'),
    });
    this.runner.wake();
    return this.#checkpoint(id, 0);
  }

  async run(
    { task, options, checkpoint }: RequestOf<'runInSession'>,
    caller: Caller,
  ): Promise<ResultOf<'runInSession'>> {
    const { id, turns, saved } = checkpoint;
    if (this.#turns.get(id) !== turns) {
      this.close(id);
      this.runner.runtime.openSession({ id, from: saved });
      this.#turns.set(id, turns);
    }
    const output = await this.runner.run(task, { ...options, session: id }, caller);
    const finishedTurn = 'chat' in task && !caller.signal.aborted;
    return { output, checkpoint: finishedTurn ? this.#checkpoint(id, turns + 1) : checkpoint };
  }

  close(id: string): void {
    if (this.#turns.delete(id)) this.runner.runtime.closeSession(id);
    this.runner.wake();
  }

  #checkpoint(id: string, turns: number): Checkpoint {
    this.#turns.set(id, turns);
    return { id, turns, saved: this.runner.runtime.exportSession(id, 0) };
  }
}
