/** A model as a packed folder: a manifest, and parts that it lists. */
import { EmochatError, isFailure } from '../errors.js';
import { RECORD_VERSION, type ModelRecord } from '../storage/models.js';
import { readManifest } from './core.js';
import { download, modelChanged, refuseImpostor, REVALIDATE_MS } from './download.js';
import { readParts, type Bytes, type Reading } from './parts.js';

const MAX_MANIFEST_BYTES = 1 << 20;

/** `cached` is returned as it is if the host has the same model. With it, the host gets one short try. */
export async function describeFolder(
  id: string,
  cached: ModelRecord | undefined,
  core: Promise<unknown>,
): Promise<ModelRecord> {
  const url = new URL('manifest.json', id).href;
  const text = await fetchManifest(url, cached !== undefined);
  await core;
  try {
    const { name, parts } = readManifest(text);
    const record: ModelRecord = {
      version: RECORD_VERSION,
      id,
      name,
      size: parts.reduce((size, part) => size + part.size, 0),
      parts,
    };
    return cached && sameParts(cached, record) ? cached : record;
  } catch (thrown) {
    throw isFailure(thrown) ? new EmochatError(thrown.code, `${url}: ${thrown.message}`) : thrown;
  }
}

async function fetchManifest(url: string, hurried: boolean): Promise<string> {
  const chunks: Bytes[] = [];
  let size = 0;
  for await (const chunk of download(url, {
    signal: hurried ? AbortSignal.timeout(REVALIDATE_MS) : undefined,
    once: hurried,
  })) {
    if (size === 0) refuseImpostor(url, chunk);
    size += chunk.length;
    if (size > MAX_MANIFEST_BYTES)
      throw new EmochatError(
        'invalid_model',
        `${url} is too large to be a manifest. Give the address of a folder that \`emochat pack\` wrote.`,
      );
    chunks.push(chunk as Bytes);
  }
  return new Blob(chunks).text();
}

function sameParts(one: ModelRecord, other: ModelRecord): boolean {
  return JSON.stringify(one.parts) === JSON.stringify(other.parts);
}

export async function* readFolder(reading: Reading): AsyncGenerator<Bytes> {
  const { record } = reading;
  try {
    yield* readParts(reading);
  } catch (thrown) {
    // A part that is gone or different may belong to a model that was replaced meanwhile.
    const current = await describeFolder(record.id, record, Promise.resolve()).catch(() => record);
    throw current === record ? thrown : modelChanged(record.id);
  }
}
