/**
 * The layout of cached models in the origin private file system: `emochat-models/<hash of URL>/` holds
 * parts named by their SHA-256, each followed by its checksums, `whole.json` for the model in use and
 * `partial.json` for a download under way. `emo.json` and `emo-partial.json` are the same for its emo-only subset,
 * which shares most of its parts, and `aspects.json` and `aspects-partial.json` for an encoder's model for aspects.
 * The KV files of its system prompts are there too: see `prefix-kv.ts`.
 * Search keeps its indexes and embedders here too: see `search/worker/cache.ts`.
 */
import { EmochatError, messageOf } from '../errors.js';
import type { CachedModel } from '../types.js';
import { lockModel } from './lock.js';

const ROOT = 'emochat-models';
export const RECORD_VERSION = 1;
/** A record that lists a larger part is treated as damaged. */
const MAX_PART_BYTES = 1 << 28;

export interface Part {
  /** The part's file name in a packed folder. The parts of a single GGUF have none. */
  name?: string;
  size: number;
  sha256: string;
}

export interface ModelRecord {
  version: typeof RECORD_VERSION;
  /** The URL of the folder or file. */
  id: string;
  name: string;
  /** The size in bytes according to the host, or 0 if it gives none. */
  size: number;
  /** A single GGUF's ETag or Last-Modified. */
  validator?: string;
  /** Set on the emo-only subset of a packed folder, and on its model for aspects. */
  only?: 'emo' | 'aspects';
  /** Absent for a chat model. */
  kind?: 'encoder';
  parts: Part[];
}

const RECORD_FILES = ['whole.json', 'emo.json', 'partial.json', 'emo-partial.json', 'aspects.json', 'aspects-partial.json'] as const;
export type RecordFile = (typeof RECORD_FILES)[number];
export type Records = Map<RecordFile, ModelRecord>;

export async function hashOf(bytes: BufferSource): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export function folderName(id: string): Promise<string> {
  return hashOf(new TextEncoder().encode(id));
}

/** Throws where the browser gives no storage. */
export async function modelsFolder(): Promise<FileSystemDirectoryHandle> {
  return (await navigator.storage.getDirectory()).getDirectoryHandle(ROOT, { create: true });
}

/** Reads a folder's records, the complete ones first. */
export async function readRecords(folder: FileSystemDirectoryHandle): Promise<Records> {
  const read = await Promise.all(RECORD_FILES.map(async (file) => [file, await readRecord(folder, file)] as const));
  return new Map(read.flatMap(([file, record]) => (record ? [[file, record]] : [])));
}

export function partsOf(records: Records): Part[] {
  return [...records.values()].flatMap((record) => record.parts);
}

/** A record that is missing, damaged or of another version counts as none. */
async function readRecord(folder: FileSystemDirectoryHandle, file: RecordFile): Promise<ModelRecord | undefined> {
  try {
    const record = JSON.parse(await (await (await folder.getFileHandle(file)).getFile()).text()) as ModelRecord;
    const isValid = ({ size, sha256 }: Part): boolean =>
      size > 0 && size <= MAX_PART_BYTES && /^[0-9a-f]{64}$/.test(sha256);
    return record.version === RECORD_VERSION && record.parts.every(isValid) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Lists the models, search indexes and embedders on this device, unfinished downloads included. */
export async function listModels(): Promise<CachedModel[]> {
  const root = await modelsFolder().catch(() => undefined);
  const models: CachedModel[] = [];
  for await (const folder of root?.values() ?? []) {
    if (!(folder instanceof FileSystemDirectoryHandle)) continue;
    const records = await readRecords(folder);
    const [record] = records.values();
    if (!record) continue;
    const complete = records.has('whole.json') || records.has('emo.json');
    models.push({ id: record.id, name: record.name, bytes: await bytesIn(folder, partsOf(records)), complete });
  }
  return models.sort((a, b) => a.id.localeCompare(b.id));
}

export async function bytesIn(folder: FileSystemDirectoryHandle, parts: Part[]): Promise<number> {
  let bytes = 0;
  for (const [sha256, size] of new Map(parts.map((part) => [part.sha256, part.size]))) {
    const file = await folder
      .getFileHandle(sha256)
      .then((handle) => handle.getFile())
      .catch(() => undefined);
    bytes += Math.min(file?.size ?? 0, size);
  }
  return bytes;
}

export async function removeModel(id: string): Promise<void> {
  const root = await modelsFolder().catch(() => undefined);
  if (!root) return;
  try {
    const name = await folderName(id);
    const lock = await lockModel(id);
    await root.removeEntry(name, { recursive: true }).finally(() => lock.release());
  } catch (thrown) {
    if (thrown instanceof DOMException && thrown.name === 'NotFoundError') return;
    throw new EmochatError(
      'storage_failed',
      `Could not delete ${id} (${messageOf(thrown)}). Close the site's other tabs and try again.`,
    );
  }
}
