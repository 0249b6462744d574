/** A conversation's copy in the store, which other sessions, in this tab or another, may write too. */
import { messageOf } from '../errors.js';
import { readSession, replaceSession } from '../storage/sessions.js';
import type { Message, Warning } from '../types.js';
import { parseExport, type Conversation } from './conversation.js';

export class StoredCopy {
  readonly #name: string;
  readonly #conversation: Conversation;
  readonly #onWarning?: (warning: Warning) => void;
  /** What the store held when this session last read or wrote it. */
  #seen?: string;
  /** True from opening with `from` until the first write. */
  #overwrites = false;
  #deleted = false;

  constructor(name: string, conversation: Conversation, onWarning?: (warning: Warning) => void) {
    this.#name = name;
    this.#conversation = conversation;
    this.#onWarning = onWarning;
  }

  /** Opens the conversation from `from`, which replaces what is stored, or else from the store. */
  async open(from?: string): Promise<void> {
    this.#overwrites = from !== undefined;
    if (!this.#overwrites) this.#seen = await readSession(this.#name);
    await this.#conversation.open(from ?? this.#seen, this.#overwrites ? undefined : this.#name);
    await this.save();
  }

  /** Merges the turns that other sessions have stored. This session's unsaved turns follow them. */
  async merge(): Promise<void> {
    if (this.#deleted || this.#overwrites) return;
    const stored = await readSession(this.#name);
    if (stored === this.#seen) return;
    const known = this.#seen === undefined ? [] : parseExport(this.#seen).messages;
    const theirs = stored === undefined ? undefined : parseExport(stored);
    if (!theirs || !startsWith(theirs.messages, known)) {
      this.#deleted = true;
      const message = `The stored conversation "${this.#name}" was deleted or replaced, so this session goes on without being stored. To store it again, pass its export() as \`from\` to session().`;
      return this.#onWarning?.({ code: 'session_deleted', message });
    }
    const unsaved = this.#conversation.saved.messages.slice(known.length);
    const merged = JSON.stringify({ ...theirs, messages: [...theirs.messages, ...unsaved] });
    // With turns of our own the stored KV is not that of the whole conversation, and must be written again.
    await this.#conversation.open(merged, unsaved.length === 0 ? this.#name : undefined);
    this.#seen = stored;
  }

  /** A failure to store is only a warning, so that the caller still gets the reply. The next turn stores both turns. */
  async save(): Promise<void> {
    try {
      while (!this.#deleted && !(await this.#write())) await this.merge();
    } catch (thrown) {
      this.#onWarning?.({ code: 'storage_failed', message: messageOf(thrown) });
    }
  }

  /** Returns false, and writes nothing, if the store has changed since this session last saw it. */
  async #write(): Promise<boolean> {
    const saved = this.#conversation.export();
    const turns = this.#conversation.saved.messages.length / 2;
    const mayReplace = (stored?: string): boolean => this.#overwrites || stored === this.#seen;
    if (saved !== this.#seen && !(await replaceSession(this.#name, saved, mayReplace))) return false;
    this.#conversation.noteStored(this.#name, turns);
    this.#seen = saved;
    this.#overwrites = false;
    return true;
  }
}

function startsWith(messages: Message[], start: Message[]): boolean {
  return start.every(({ content }, index) => content === messages[index]?.content);
}
