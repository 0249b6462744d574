/** One transaction on an IndexedDB database of one table. A write there is whole or not at all. */
import { EmochatError, messageOf } from '../errors.js';

const VERSION = 1;

export interface Table {
  database: string;
  name: string;
  keyPath: string | string[];
  /** What to tell a programmer when it fails for this reason. */
  failure(reason: string): string;
}

function open({ database, name, keyPath }: Table): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(database, VERSION);
    request.onupgradeneeded = () => request.result.createObjectStore(name, { keyPath });
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export async function transact<T>(
  table: Table,
  mode: IDBTransactionMode,
  act: (store: IDBObjectStore) => IDBRequest<T> | void,
): Promise<T | undefined> {
  try {
    const database = await open(table);
    return await new Promise<T | undefined>((resolve, reject) => {
      const transaction = database.transaction(table.name, mode);
      const request = act(transaction.objectStore(table.name));
      transaction.oncomplete = () => resolve(request?.result);
      transaction.onabort = () => reject(transaction.error);
    }).finally(() => database.close());
  } catch (thrown) {
    throw new EmochatError('storage_failed', table.failure(messageOf(thrown)));
  }
}
