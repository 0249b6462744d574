import { messageOf } from '../errors.js';
import {
  folderName,
  lockName,
  modelsFolder,
  readRecord,
  type ModelRecord,
  type Part,
  type RecordFile,
} from '../storage/models.js';
import { checksumsOf } from './checksum.js';

const OPEN_TRIES = 20;
const OPEN_RETRY_MS = 50;

/** One model's folder on the device. It never fails a load: when it cannot store, it says why in `refusal`. */
export class ModelCache {
  whole?: ModelRecord;
  partial?: ModelRecord;
  refusal?: string;
  #root?: FileSystemDirectoryHandle;
  #folder?: FileSystemDirectoryHandle;
  #name = '';
  #unlock?: () => void;

  static refusing(reason: string): ModelCache {
    const cache = new ModelCache();
    cache.refusal = reason;
    return cache;
  }

  /** With `onWait`, it takes the model's lock until `close`. Without, it is only for a look at the records. */
  static async open(id: string, onWait?: () => void): Promise<ModelCache> {
    if (!isSecureContext)
      return ModelCache.refusing(
        'The page is not a secure context, so it has no storage for models. Serve it over HTTPS.',
      );
    const cache = new ModelCache();
    try {
      [cache.#root, cache.#name] = await Promise.all([modelsFolder(), folderName(id)]);
      if (onWait) cache.#unlock = await lock(lockName(id), onWait);
    } catch (thrown) {
      return ModelCache.refusing(
        `The browser gives this page no storage, as in a private window (${messageOf(thrown)}).`,
      );
    }
    const folder = (cache.#folder = await cache.#root.getDirectoryHandle(cache.#name).catch(() => undefined));
    if (folder)
      [cache.whole, cache.partial] = await Promise.all([
        readRecord(folder, 'whole.json'),
        readRecord(folder, 'partial.json'),
      ]);
    return cache;
  }

  close(): void {
    this.#unlock?.();
  }

  /** The part's file, for the caller to close. */
  async openPart(part: Part): Promise<FileSystemSyncAccessHandle | undefined> {
    return this.#folder
      ?.getFileHandle(part.sha256)
      .then(openFile)
      .catch(() => undefined);
  }

  /** Fills `target` with as much of the part as is stored, unchecked, and returns how much. */
  async read(part: Part, target: Uint8Array): Promise<number> {
    const file = await this.openPart(part);
    const filled = readAt(file, target, 0);
    file?.close();
    return filled;
  }

  /** Stores a part of `record` that matches its hash, or the start of a part. */
  async store(record: ModelRecord, part: Part, bytes: Uint8Array): Promise<void> {
    // The record goes first, so that no part is ever there without being listed and deletable.
    if (record !== this.whole && record !== this.partial) {
      this.partial = record;
      await this.#writeRecord('partial.json', record);
    }
    await this.#write(part.sha256, bytes.length === part.size ? [bytes, checksumsOf(part, bytes)] : [bytes]);
  }

  /** Makes `record` the model in use, and removes the one that it replaces. */
  async commit(record: ModelRecord): Promise<void> {
    if (record !== this.whole && (await this.#writeRecord('whole.json', record))) this.whole = record;
    else if (!this.refusal) return;
    await this.discard('partial.json');
  }

  /** Removes a record, and whatever the other record does not need. */
  async discard(file: RecordFile): Promise<void> {
    this[file === 'whole.json' ? 'whole' : 'partial'] = undefined;
    const needed = new Set(
      [this.whole, this.partial].flatMap((record) => record?.parts.map((part) => part.sha256) ?? []),
    );
    if (this.whole) needed.add('whole.json');
    if (this.partial) needed.add('partial.json');
    const folder = this.#folder;
    if (!folder) return;
    try {
      const names = [];
      for await (const name of folder.keys()) if (!needed.has(name)) names.push(name);
      for (const name of names) await folder.removeEntry(name);
      if (needed.size > 0) return;
      await this.#root?.removeEntry(this.#name);
      this.#folder = undefined;
    } catch {
      // What is left over goes at the next commit.
    }
  }

  #writeRecord(file: RecordFile, record: ModelRecord): Promise<boolean> {
    return this.#write(file, [new TextEncoder().encode(JSON.stringify(record))]);
  }

  async #write(name: string, pieces: (Uint8Array | BigUint64Array)[]): Promise<boolean> {
    if (this.refusal || !this.#root) return false;
    try {
      this.#folder ??= await this.#root.getDirectoryHandle(this.#name, { create: true });
      const file = await openFile(await this.#folder.getFileHandle(name, { create: true }));
      try {
        let at = 0;
        for (const piece of pieces) {
          if (file.write(piece, { at }) !== piece.byteLength) throw new Error('a write was cut short');
          at += piece.byteLength;
        }
        file.truncate(at);
      } finally {
        file.close();
      }
      return true;
    } catch (thrown) {
      this.refusal = `The browser's storage is full or refused the model (${messageOf(thrown)}). Free some space, or the model is downloaded at every visit.`;
      return false;
    }
  }
}

/** A worker that has just been ended may give up the model's lock before its open files. */
async function openFile(handle: FileSystemFileHandle): Promise<FileSystemSyncAccessHandle> {
  for (let tries = 1; ; tries++) {
    try {
      return await handle.createSyncAccessHandle();
    } catch (thrown) {
      // The first is the standard's name for a file in use; Safari throws the second now and then.
      const busy =
        thrown instanceof DOMException && ['NoModificationAllowedError', 'InvalidStateError'].includes(thrown.name);
      if (!busy || tries === OPEN_TRIES) throw thrown;
    }
    await new Promise((resolve) => setTimeout(resolve, OPEN_RETRY_MS));
  }
}

/** How many bytes were read. A file that is missing or unreadable has none. */
export function readAt(
  file: FileSystemSyncAccessHandle | undefined,
  target: Uint8Array | BigUint64Array,
  at: number,
): number {
  try {
    return file?.read(target, { at }) ?? 0;
  } catch {
    return 0;
  }
}

/** Resolves to the function that releases the lock. A worker that is ended releases it too. */
function lock(name: string, onWait: () => void): Promise<() => void> {
  return new Promise((resolve, reject) => {
    const hold = (): Promise<void> => new Promise((release) => resolve(release));
    navigator.locks
      .request(name, { ifAvailable: true }, (granted) => {
        if (granted) return hold();
        onWait();
        return navigator.locks.request(name, hold);
      })
      .catch(reject);
  });
}
