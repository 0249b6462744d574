import { messageOf } from '../errors.js';
import { lockModel, type ModelLock } from '../storage/lock.js';
import {
  bytesIn,
  folderName,
  modelsFolder,
  partsOf,
  readRecords,
  type ModelRecord,
  type Part,
  type RecordFile,
  type Records,
} from '../storage/models.js';
import { access } from './access.js';

const OPEN_TRIES = 20;
const OPEN_RETRY_MS = 50;

/**
 * The cache folder of one model or search index.
 * It never fails a load: when it cannot store, `disabledReason` says why.
 */
export class ModelCache {
  disabledReason?: string;
  #records: Records = new Map();
  #root?: FileSystemDirectoryHandle;
  #folder?: FileSystemDirectoryHandle;
  #name = '';
  #lock?: ModelLock;

  static disabled(reason: string): ModelCache {
    const cache = new ModelCache();
    cache.disabledReason = reason;
    return cache;
  }

  /**
   * With `onWait`, this holds the model's lock until `close`. Without it, the cache may only be used to read records.
   */
  static async open(id: string, onWait?: () => void): Promise<ModelCache> {
    if (id.startsWith('file:')) return ModelCache.disabled('A local file is not copied.');
    if (!isSecureContext)
      return ModelCache.disabled(
        'The page is not a secure context, so it has no storage for models. Serve it over HTTPS.',
      );
    const cache = new ModelCache();
    try {
      [cache.#root, cache.#name] = await Promise.all([modelsFolder(), folderName(id)]);
      // A folder on the disk has no lock. Parts are checked as they are read, so a race costs only a second download.
      if (onWait && !access.cacheDir) cache.#lock = await lockModel(id, onWait);
    } catch (thrown) {
      const cause = access.cacheDir ? 'The cache folder cannot be used' : 'The browser gives this page no storage, as in a private window';
      return ModelCache.disabled(`${cause} (${messageOf(thrown)}).`);
    }
    cache.#folder = await cache.#root.getDirectoryHandle(cache.#name).catch(() => undefined);
    if (cache.#folder) cache.#records = await readRecords(cache.#folder);
    return cache;
  }

  get whole(): ModelRecord | undefined {
    return this.#records.get('whole.json');
  }

  get partial(): ModelRecord | undefined {
    return this.#records.get('partial.json');
  }

  get aspects(): ModelRecord | undefined {
    return this.#records.get('aspects.json');
  }

  get hasUnfinished(): boolean {
    return this.#records.has('partial.json') || this.#records.has('emo-partial.json');
  }

  /** Returns how many bytes of these parts are on the device, unchecked. */
  async storedBytes(parts: Part[]): Promise<number> {
    return this.#folder ? bytesIn(this.#folder, parts) : 0;
  }

  /** Returns the complete records that can serve a load, the smaller first. */
  usable(only: 'emo' | undefined): ModelRecord[] {
    return [only && this.#records.get('emo.json'), this.whole].filter((record) => record !== undefined);
  }

  isComplete(record: ModelRecord): boolean {
    return record === this.#records.get(completeFile(record));
  }

  close(): void {
    this.#lock?.release();
  }

  /** Opens the part's file, which the caller must close. */
  async openPart(part: Part): Promise<FileSystemSyncAccessHandle | undefined> {
    return this.#folder
      ?.getFileHandle(part.sha256)
      .then((handle) => openFile(handle, 'read-only'))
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
  async store(record: ModelRecord, part: Part, bytes: Uint8Array, checksums?: BigUint64Array): Promise<void> {
    // The record goes first, so that no part is ever there without being listed and deletable.
    if (!this.isComplete(record) && record !== this.#records.get(partialFile(record))) {
      this.#records.set(partialFile(record), record);
      await this.#writeRecord(partialFile(record), record);
    }
    await this.#write(part.sha256, checksums ? [bytes, checksums] : [bytes]);
  }

  /** Makes `record` the model in use, and removes what it replaces. A whole model replaces all other records. */
  async commit(record: ModelRecord): Promise<void> {
    const file = completeFile(record);
    if (!this.isComplete(record) && (await this.#writeRecord(file, record))) {
      this.#records.set(file, record);
      if (!record.only) this.#records = new Map([[file, record]]);
    } else if (!this.disabledReason) return;
    await this.discard(partialFile(record));
  }

  /** Removes a record, and every file that the remaining records do not list. */
  async discard(file: RecordFile): Promise<void> {
    this.#records.delete(file);
    const needed = new Set<string>([...this.#records.keys(), ...partsOf(this.#records).map((part) => part.sha256)]);
    const folder = this.#folder;
    if (!folder || this.#lock?.lost) return;
    try {
      const names = [];
      for await (const name of folder.keys()) if (!needed.has(name)) names.push(name);
      for (const name of names) await folder.removeEntry(name);
      if (needed.size > 0) return;
      await this.#root?.removeEntry(this.#name);
      this.#folder = undefined;
    } catch {
      // Files that could not be removed are removed at the next commit.
    }
  }

  #writeRecord(file: RecordFile, record: ModelRecord): Promise<boolean> {
    return this.#write(file, [new TextEncoder().encode(JSON.stringify(record))]);
  }

  async #write(name: string, pieces: (Uint8Array | BigUint64Array)[]): Promise<boolean> {
    if (this.#lock?.lost) this.disabledReason = 'Another tab took over storing the model while this one was frozen.';
    if (this.disabledReason || !this.#root) return false;
    try {
      this.#folder ??= await this.#root.getDirectoryHandle(this.#name, { create: true });
      const file = await openFile(await this.#folder.getFileHandle(name, { create: true }), 'readwrite');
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
      this.disabledReason = `${access.cacheDir ? 'The disk' : "The browser's storage"} is full or refused the model (${messageOf(thrown)}). Free some space, or the model is downloaded at every visit.`;
      return false;
    }
  }
}

function completeFile({ only }: ModelRecord): RecordFile {
  return `${only ?? 'whole'}.json`;
}

export function partialFile({ only }: ModelRecord): RecordFile {
  return only ? `${only}-partial.json` : 'partial.json';
}

/**
 * Retries while the file is busy, because a terminated worker may release the model's lock before it closes its files.
 * In a browser that supports `mode`, a file can be read even while a frozen tab has it open.
 */
async function openFile(
  handle: { createSyncAccessHandle(options: { mode: string }): Promise<FileSystemSyncAccessHandle> },
  mode: 'read-only' | 'readwrite',
): Promise<FileSystemSyncAccessHandle> {
  for (let tries = 1; ; tries++) {
    try {
      return await handle.createSyncAccessHandle({ mode });
    } catch (thrown) {
      // The first is the standard's name for a file in use; Safari throws the second now and then.
      const busy =
        thrown instanceof DOMException && ['NoModificationAllowedError', 'InvalidStateError'].includes(thrown.name);
      if (!busy || tries === OPEN_TRIES) throw thrown;
    }
    await new Promise((resolve) => setTimeout(resolve, OPEN_RETRY_MS));
  }
}

/** Returns how many bytes were read, which is 0 for a missing or unreadable file. */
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
