/** Stores conversations in IndexedDB. */
import type { StoredSession } from '../types.js';
import { transact, type DatabaseSchema } from './database.js';
import { askToPersist } from './persistence.js';

const SESSIONS: DatabaseSchema = {
  database: 'emochat',
  name: 'sessions',
  keyPath: 'id',
  failure: (reason) =>
    `Conversations cannot be stored here (${reason}). Free some space, allow site data, or keep export() elsewhere.`,
};

interface Row extends StoredSession {
  saved: string;
  /** The KV file of `saved`. It is in the same row, so that it goes whenever the row is replaced or deleted. */
  kv?: Blob;
}

export async function readSession(id: string): Promise<string | undefined> {
  return ((await transact(SESSIONS, 'readonly', (store) => store.get(id))) as Row | undefined)?.saved;
}

/** Writes only if `mayReplace` accepts what is stored. No other tab can write between the two. */
export async function replaceSession(
  id: string,
  saved: string,
  mayReplace: (stored: string | undefined) => boolean,
): Promise<boolean> {
  let written = false;
  await transact(SESSIONS, 'readwrite', (store) => {
    const request = store.get(id);
    request.onsuccess = () => {
      written = mayReplace((request.result as Row | undefined)?.saved);
      if (written) store.put({ id, updated: Date.now(), saved } satisfies Row);
    };
  });
  if (written) askToPersist();
  return written;
}

export async function readSessionKv(id: string): Promise<Blob | undefined> {
  return ((await transact(SESSIONS, 'readonly', (store) => store.get(id))) as Row | undefined)?.kv;
}

const messagesOf = (saved: string): string => JSON.stringify((JSON.parse(saved) as { messages: unknown }).messages);

/** Adds `kv` only if the row still holds the messages of `saved`, and takes the KV that no longer fits from the oldest rows. */
export async function writeSessionKv(id: string, saved: string, kv: Blob, filesToKeep: (sizes: number[]) => number): Promise<void> {
  await transact(SESSIONS, 'readwrite', (store) => {
    const request = store.getAll();
    request.onsuccess = () => {
      const rows = request.result as Row[];
      const own = rows.find((row) => row.id === id && messagesOf(row.saved) === messagesOf(saved));
      if (!own) return;
      const others = rows.filter((row) => row !== own && row.kv).sort((a, b) => b.updated - a.updated);
      const kept = filesToKeep([kv.size, ...others.map((row) => row.kv!.size)]);
      for (const row of others.slice(kept - 1)) store.put({ ...row, kv: undefined });
      store.put({ ...own, kv });
    };
  });
}

export async function removeSession(id: string): Promise<void> {
  await transact(SESSIONS, 'readwrite', (store) => store.delete(id));
}

/** Lists the conversations kept with `session({ store })`, newest first. */
export async function listSessions(): Promise<StoredSession[]> {
  const rows = (await transact(SESSIONS, 'readonly', (store) => store.getAll())) as Row[];
  return rows.map(({ id, updated }) => ({ id, updated })).sort((a, b) => b.updated - a.updated);
}
