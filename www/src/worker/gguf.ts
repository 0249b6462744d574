/** Reads a model from one GGUF file at a URL. It has no manifest, so it is cut into parts and hashed as it arrives. */
import { EmochatError, isFailure, messageOf } from '../errors.js';
import { RECORD_VERSION, type ModelRecord } from '../storage/models.js';
import type { ModelCache } from './cache.js';
import { checksumsOf } from './checksum.js';
import { checkRoomFor } from './device-memory.js';
import { download, fetchFromHost, modelChanged, REVALIDATE_MS } from './download.js';
import { readParts, release, type ReadContext } from './parts.js';
import { digest } from './verified-part.js';

const PART_BYTES = 16 << 20;
const PROBE_MS = 30_000;

type Version = Pick<ModelRecord, 'size' | 'validator'>;

function versionOf({ headers }: Response, start: number): Version {
  const length = Number(/\/(\d+)$/.exec(headers.get('content-range') ?? '')?.[1] ?? 0);
  const remaining = Number(headers.get('content-length'));
  // Hosts add `W/` or `-gzip` to the ETag of a compressed copy.
  const tag = headers.get('etag')?.replace(/^W\/|-gzip(?="$)/g, '');
  return {
    size: length || (remaining && start + remaining),
    validator: tag ?? headers.get('last-modified') ?? undefined,
  };
}

function sameVersion(one: Version, other: Version): boolean {
  return one.validator === other.validator && (one.size === other.size || one.size === 0 || other.size === 0);
}

export function emptyRecord(id: string): ModelRecord {
  return { version: RECORD_VERSION, id, name: new URL(id).pathname.replace(/^.*\/|\.gguf$/gi, ''), size: 0, parts: [] };
}

/** Asks the host which version it has, and returns the cache's record of that version if there is one. */
export async function describeGguf(id: string, { whole, partial }: ModelCache): Promise<ModelRecord> {
  const signal = AbortSignal.timeout(whole ? REVALIDATE_MS : PROBE_MS);
  const response = await fetchFromHost(id, { method: 'HEAD', headers: { range: 'bytes=0-' }, cache: 'no-store', signal }).catch(
    (thrown: unknown) => {
      throw new EmochatError(
        'download_failed',
        `Could not reach ${id}: ${messageOf(thrown)}. Check the connection, and that a host on another origin allows CORS.`,
      );
    },
  );
  if (!response.ok)
    throw new EmochatError('download_failed', `The host answered ${response.status} for ${id}. Check the address.`, response.status);
  if (response.headers.get('content-type')?.startsWith('text/html'))
    throw new EmochatError('invalid_model', `${id} is an HTML page, not a model's file. Check the address.`);
  const version = versionOf(response, 0);
  if (whole && sameVersion(whole, version)) return whole;
  if (partial?.validator && sameVersion(partial, version)) return partial;
  return { ...emptyRecord(id), ...version };
}

/** Yields the parts that the record has, then the rest of the file, which it adds to the record. */
export async function* readGguf(context: ReadContext): AsyncGenerator<Uint8Array> {
  const { record, cache, tracker } = context;
  const whole = record === cache.whole;
  const inspect = (response: Response, start: number): void => {
    if (!sameVersion(record, versionOf(response, start))) throw modelChanged(record.id);
  };
  try {
    yield* readParts({ ...context, inspect });
    if (whole) return;
    tracker.downloading = true;
    yield* readRest(context);
  } catch (thrown) {
    // A part is missing from the cache and the host has replaced the file, so the cached parts are useless.
    if (isFailure(thrown) && thrown.code === 'model_changed')
      await cache.discard(whole ? 'whole.json' : 'partial.json');
    throw thrown;
  }
}

async function* readRest({ record, cache, tracker, bindings }: ReadContext): AsyncGenerator<Uint8Array> {
  const { sha256, xxh64 } = bindings;
  let position = record.parts.reduce((size, part) => size + part.size, 0);
  const buffer = new Uint8Array(PART_BYTES);
  let filled = 0;

  function inspect(response: Response, start: number): void {
    const version = versionOf(response, start);
    // Without a validator, nothing shows that two responses are pieces of one file.
    if (position > 0 && !(record.validator && sameVersion(record, version))) throw modelChanged(record.id);
    if (position === 0) Object.assign(record, version);
    checkRoomFor(record.size, bindings);
    tracker.total = record.size;
  }

  async function storePart(): Promise<void> {
    const bytes = buffer.subarray(0, filled);
    filled = 0;
    if (bytes.length === 0 || cache.disabledReason) return;
    const part = { size: bytes.length, sha256: await digest(bytes, sha256) };
    record.parts.push(part);
    await cache.store({ ...record }, part, bytes, checksumsOf(xxh64, part, bytes));
  }

  try {
    for await (const chunk of download(record.id, { from: position, alwaysRange: true, inspect })) {
      position += chunk.length;
      checkRoomFor(position, bindings);
      tracker.received(chunk.length);
      // Loading comes first, so that what the engine refuses is never stored.
      yield chunk;
      for (let copied = 0; copied < chunk.length;) {
        const piece = chunk.subarray(copied, copied + PART_BYTES - filled);
        buffer.set(piece, filled);
        filled += piece.length;
        copied += piece.length;
        if (filled === PART_BYTES) await storePart();
      }
    }
    await storePart();
  } catch (thrown) {
    if (record.validator) await storePart();
    throw thrown;
  } finally {
    release(buffer.buffer);
  }
}
