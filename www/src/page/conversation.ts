/** Keeps a session's content on the page, in step with the worker's copy. */
import type { Task } from '../protocol.js';
import type { Message } from '../types.js';
import type { Call } from './calls.js';
import type { Supervisor } from './supervisor.js';

/** A session's export. Only the engine reads its other fields. */
export interface Export {
  messages: Message[];
}

export function parseExport(text: string): Export {
  return JSON.parse(text) as Export;
}

/**
 * The page keeps the conversation as of its last finished turn, so that it outlives the worker. Only new turns
 * cross between the two, unless the worker has lost the conversation or has a turn that the page dropped.
 */
export class Conversation {
  /** A turn replaces this and never changes it, so putting an earlier value back undoes the turn. */
  saved: Export = { messages: [] };
  readonly #supervisor: Supervisor;
  readonly #settings: object;
  #id = '';

  constructor(supervisor: Supervisor, settings: object) {
    this.#supervisor = supervisor;
    this.#settings = settings;
  }

  /** Starts from an export, or empty. If the engine refuses the export, the conversation stays as it was. */
  async open(from?: string, store?: string): Promise<void> {
    const { id, saved } = await this.#supervisor.request('openSession', { options: { ...this.#settings, from }, store });
    void this.close();
    this.#id = id;
    this.saved = parseExport(saved);
  }

  async run(task: Task, { options, listeners }: Call): Promise<unknown> {
    const send = (from?: string) => {
      const request = { task, options, id: this.#id, turns: this.saved.messages.length / 2, from };
      return this.#supervisor.request('runInSession', request, listeners);
    };
    const result = (await send()) ?? (this.#id ? await send(this.export()) : undefined);
    if (result?.latest !== undefined) {
      const latest = parseExport(result.latest);
      this.saved = { ...latest, messages: [...this.saved.messages, ...latest.messages] };
    }
    return result?.output;
  }

  /** Has the worker keep the KV with `saved`, an export that `store` now holds. */
  noteStored(store: string, turns: number): void {
    void this.#supervisor.requestIfRunning('sessionStored', { id: this.#id, turns, store });
  }

  export(): string {
    return JSON.stringify(this.saved);
  }

  async close(): Promise<void> {
    const id = this.#id;
    this.#id = '';
    if (id) await this.#supervisor.requestIfRunning('closeSession', id);
  }
}
