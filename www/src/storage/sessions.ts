/** Stored conversations. They are in IndexedDB because a write there is whole or not at all. */
import { EmochatError, messageOf } from '../errors.js';
import type { StoredSession } from '../types.js';
import { askToPersist } from './persistence.js';

const DATABASE = 'emochat';
const VERSION = 1;
const STORE = 'sessions';

interface Row extends StoredSession {
  saved: string;
}

function open(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(DATABASE, VERSION);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE, { keyPath: 'id' });
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function transact<T>(mode: IDBTransactionMode, act: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  try {
    const database = await open();
    return await new Promise<T>((resolve, reject) => {
      const transaction = database.transaction(STORE, mode);
      const request = act(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    }).finally(() => database.close());
  } catch (thrown) {
    throw new EmochatError(
      'storage_failed',
      `Conversations cannot be stored here (${messageOf(thrown)}). Free some space, allow site data, or keep export() elsewhere.`,
    );
  }
}

export async function readSession(id: string): Promise<string | undefined> {
  return ((await transact('readonly', (store) => store.get(id))) as Row | undefined)?.saved;
}

/** Writes only if `mayReplace` accepts what is stored. No other tab can write between the two. */
export async function replaceSession(
  id: string,
  saved: string,
  mayReplace: (stored: string | undefined) => boolean,
): Promise<boolean> {
  let written = false;
  await transact('readwrite', (store) => {
    const reading = store.get(id);
    reading.onsuccess = () => {
      written = mayReplace((reading.result as Row | undefined)?.saved);
      if (written) store.put({ id, updated: Date.now(), saved } satisfies Row);
    };
    return reading;
  });
  if (written) askToPersist();
  return written;
}

export async function removeSession(id: string): Promise<void> {
  await transact('readwrite', (store) => store.delete(id));
}

/** The conversations kept with `session({ store })`, newest first. */
export async function listSessions(): Promise<StoredSession[]> {
  const rows = (await transact('readonly', (store) => store.getAll())) as Row[];
  return rows.map(({ id, updated }) => ({ id, updated })).sort((a, b) => b.updated - a.updated);
}
