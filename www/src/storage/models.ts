/**
 * The layout of cached models in the origin private file system: `emochat-models/<hash of URL>/` holds
 * parts named by their SHA-256, each followed by its checksums, `whole.json` for the model in use and
 * `partial.json` for a download under way.
 */
import { EmochatError, messageOf } from '../errors.js';
import type { CachedModel } from '../types.js';

const ROOT = 'emochat-models';
export const RECORD_VERSION = 1;
/** Only a damaged record names a larger part. */
const MAX_PART_BYTES = 1 << 28;

export interface Part {
  /** Its file in a packed folder. The parts of a single GGUF have none. */
  name?: string;
  size: number;
  sha256: string;
}

export interface ModelRecord {
  version: typeof RECORD_VERSION;
  /** The URL of the folder or file. */
  id: string;
  name: string;
  /** What the host says, or 0. */
  size: number;
  /** A single GGUF's ETag or Last-Modified. */
  validator?: string;
  parts: Part[];
}

export type RecordFile = 'whole.json' | 'partial.json';

export async function hashOf(bytes: BufferSource): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export function folderName(id: string): Promise<string> {
  return hashOf(new TextEncoder().encode(id));
}

/** Whoever reads or changes a model's folder holds this lock. */
export function lockName(id: string): string {
  return `emochat:model:${id}`;
}

/** Throws where the browser gives no storage. */
export async function modelsFolder(): Promise<FileSystemDirectoryHandle> {
  return (await navigator.storage.getDirectory()).getDirectoryHandle(ROOT, { create: true });
}

/** A record that is missing, damaged or of another version counts as none. */
export async function readRecord(
  folder: FileSystemDirectoryHandle,
  file: RecordFile,
): Promise<ModelRecord | undefined> {
  try {
    const record = JSON.parse(await (await (await folder.getFileHandle(file)).getFile()).text()) as ModelRecord;
    const sound = ({ size, sha256 }: Part): boolean =>
      size > 0 && size <= MAX_PART_BYTES && /^[0-9a-f]{64}$/.test(sha256);
    return record.version === RECORD_VERSION && record.parts.every(sound) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** The models on this device, unfinished downloads included. */
export async function listModels(): Promise<CachedModel[]> {
  const root = await modelsFolder().catch(() => undefined);
  const models: CachedModel[] = [];
  for await (const folder of root?.values() ?? []) {
    if (!(folder instanceof FileSystemDirectoryHandle)) continue;
    const whole = await readRecord(folder, 'whole.json');
    const partial = await readRecord(folder, 'partial.json');
    const record = whole ?? partial;
    if (!record) continue;
    const bytes = await bytesIn(folder, [...(whole?.parts ?? []), ...(partial?.parts ?? [])]);
    models.push({ id: record.id, name: record.name, bytes, complete: whole !== undefined });
  }
  return models.sort((a, b) => a.id.localeCompare(b.id));
}

async function bytesIn(folder: FileSystemDirectoryHandle, parts: Part[]): Promise<number> {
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
    await navigator.locks.request(lockName(id), async () =>
      root.removeEntry(await folderName(id), { recursive: true }),
    );
  } catch (thrown) {
    if (thrown instanceof DOMException && thrown.name === 'NotFoundError') return;
    throw new EmochatError(
      'storage_failed',
      `Could not delete ${id} (${messageOf(thrown)}). Close the site's other tabs and try again.`,
    );
  }
}
