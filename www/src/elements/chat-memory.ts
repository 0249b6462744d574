import type { Emochat, Message, Session } from '../index.js';

/**
 * What the model remembers of a chat box's log. It outlives an engine, and unlike a session it keeps
 * the turns that were stopped, because they stay on the screen.
 */
export class ChatMemory {
  readonly #system: string | undefined;
  /** Stopped turns that the session has yet to be given. */
  readonly #stopped: Message[] = [];
  #current: { engine: Emochat; session: Session } | undefined;
  #opening: Promise<unknown> = Promise.resolve();

  constructor(system: string | undefined) {
    this.#system = system;
  }

  keepStopped(text: string, replySoFar: string): void {
    this.#stopped.push({ role: 'user', content: text }, { role: 'assistant', content: replySoFar });
  }

  /** A session of this engine that holds every turn so far. */
  sessionOn(engine: Emochat): Promise<Session> {
    const session = this.#opening.then(() => this.#open(engine));
    this.#opening = session.catch(() => undefined);
    return session;
  }

  close(): void {
    void this.#opening.then(() => closeQuietly(this.#current?.session));
  }

  async #open(engine: Emochat): Promise<Session> {
    this.#current ??= { engine, session: await engine.session({ system: this.#system }) };
    const earlier = this.#current;
    if (earlier.engine === engine && this.#stopped.length === 0) return earlier.session;

    const saved = JSON.parse(await earlier.session.export()) as { messages: Message[] };
    const added = this.#stopped.length;
    saved.messages.push(...this.#stopped);
    const session = await engine.session({ from: JSON.stringify(saved) });
    this.#stopped.splice(0, added);
    this.#current = { engine, session };
    closeQuietly(earlier.session);
    return session;
  }
}

/** If its engine has ended, so has the session. */
function closeQuietly(session: Session | undefined): void {
  session?.close().catch(() => undefined);
}
