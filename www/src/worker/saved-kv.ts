/** Moves KV files between the engine and the device. Storage that fails or stalls only means that they are computed again. */
import type { RequestOf } from '../protocol.js';
import { readPrefixKv, writePrefixKv } from '../storage/prefix-kv.js';
import type { ModelRecord } from '../storage/models.js';
import { readSessionKv, writeSessionKv } from '../storage/sessions.js';
import { kvFilesToKeep, type KvRuntime } from './runtime.js';

/** The engine waits no longer than this for the storage. */
const PATIENCE_MS = 1500;

/** Gives `undefined` if `work` fails or is late. */
async function attempt<T>(work: Promise<T>): Promise<T | undefined> {
  let timer: number | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
  return Promise.race([work.catch(() => undefined), late]).finally(() => clearTimeout(timer));
}

/** A file too large to be kept is none of ours, and must not be copied into wasm's memory. */
async function bytesOf(reading: Promise<Blob | undefined>): Promise<Uint8Array> {
  const read = async (file?: Blob): Promise<ArrayBuffer | undefined> =>
    file && filesToKeep([file.size]) > 0 ? file.arrayBuffer() : undefined;
  const buffer = await attempt(reading.then(read));
  return buffer ? new Uint8Array(buffer) : new Uint8Array();
}

const filesToKeep = (sizes: number[]): number => kvFilesToKeep(Float64Array.from(sizes));

export class SavedKv {
  readonly #runtime: KvRuntime;
  readonly #modelId: string;

  /** `record` must list all of the model's parts, and the engine must have read its header. */
  constructor(runtime: KvRuntime, { id, parts }: ModelRecord) {
    this.#runtime = runtime;
    this.#modelId = id;
    runtime.saveKv(parts.map((part) => part.sha256).join());
  }

  /** Reads the prefixes that calls wait for, and writes those that they have computed. */
  async exchangePrefixes(): Promise<void> {
    const [runtime, id] = [this.#runtime, this.#modelId];
    for (let name; (name = runtime.wantedPrefix()) !== undefined; ) {
      const bytes = await bytesOf(readPrefixKv(id, name));
      // Writing its first byte again marks a file as used.
      if (runtime.supplyPrefix(bytes)) void attempt(writePrefixKv(id, name, bytes.slice(0, 1)));
    }
    // The engine waits for this, as a page that is left right after a short reply would lose the file.
    for (let file; (file = runtime.unsavedPrefix()); ) await attempt(writePrefixKv(id, ...file, filesToKeep));
  }

  readSession(store: string): Promise<Uint8Array> {
    return bytesOf(readSessionKv(store));
  }

  restoreSession(id: string, file: Uint8Array): boolean {
    return this.#runtime.restoreSessionKv(id, file);
  }

  /** The engine's part is done when this returns, so the session may be closed at once. */
  async writeSession({ id, turns, store }: RequestOf<'sessionStored'>): Promise<void> {
    const file = this.#runtime.sessionKv(id, turns);
    if (file) await attempt(writeSessionKv(store, this.#runtime.exportSession(id, 0), new Blob([file]), filesToKeep));
  }
}
