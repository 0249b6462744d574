/** Resolves a preset's name, a URL or a file to a stream of a model's bytes. */
import { EmochatError, isFailure } from '../errors.js';
import type { ModelAddress, Setup } from '../protocol.js';
import type { ModelRecord } from '../storage/models.js';
import type { ModelSize } from '../types.js';
import { isOffLimits } from './access.js';
import { ModelCache } from './cache.js';
import { BINDINGS, findPreset, type Preset } from './runtime.js';
import { fetchDataFile } from './data-file.js';
import { checkRoomFor } from './device-memory.js';
import { describeFolder, readFolder } from './folder.js';
import { describeGguf, emptyRecord, readGguf } from './gguf.js';
import { hubUrl, readHubFile } from './hub-file.js';
import { kindOf, type StartRuntime } from './model-kind.js';
import type { ProgressTracker } from './progress.js';
import { release } from './parts.js';
import { warn } from './port.js';

const FILE_SLICE_BYTES = 8 << 20;
/** Measuring a smaller model starts no runtime. Nearly any device holds it, and loading checks that too. */
const CHECKED_ABOVE_BYTES = 400e6;
/** The name of every preset on the hub has no slash and ends in its size, as in `-350m` or `-0.5b`. */
const LIKE_A_PRESET = /^[^/]+\d[mb]$/;

interface Remote {
  format: 'folder' | 'gguf';
  id: string;
  only?: 'emo';
  preset?: Preset;
}

export interface ModelSource {
  /** What error messages call the model. */
  label: string;
  /** The size in bytes, or 0 while it is unknown. */
  size: number;
  cache: ModelCache;
  /** Absent for a file on the device. */
  record?: ModelRecord;
  /** Read these only once the runtime of the record's kind has started. */
  bytes: AsyncGenerator<Uint8Array>;
  /** Present for a preset. The supplement holds the adapters and heads that we trained for it, and may be empty. */
  preset?: { name: string; supplement: Uint8Array };
}

/** Only the chat runtime knows the presets, so it is not fetched for an address that cannot be one. */
async function locate(
  { model, url, language, only }: ModelAddress,
  startRuntime: StartRuntime,
): Promise<Remote | Blob> {
  if (model instanceof Blob) return model;
  if (model === undefined || LIKE_A_PRESET.test(model)) {
    await startRuntime('chat');
    const preset = findPreset(model, language);
    if (preset) return { format: 'gguf', id: hubUrl(preset), preset };
  }
  const address = new URL(url!);
  address.hash = '';
  if (address.protocol === 'blob:' || /\.gguf$/i.test(address.pathname)) {
    void startRuntime('chat');
    return { format: 'gguf', id: address.href };
  }
  address.pathname = address.pathname.replace(/\/(manifest\.json)?$|$/, '/');
  address.search = '';
  return { format: 'folder', id: address.href, only };
}

/** Returns the record of the host's current model, or the cached record if the host cannot be reached. */
async function describe(remote: Remote, cache: ModelCache, startRuntime: StartRuntime): Promise<ModelRecord> {
  const cached = cache.usable(remote.only);
  // A folder seldom changes its kind, so the cached kind's runtime starts while the host is asked.
  if (cached[0]) void startRuntime(kindOf(cached[0]));
  try {
    return await (remote.format === 'folder' ? describeFolder(remote, cached, startRuntime) : describeGguf(remote.id, cache));
  } catch (thrown) {
    if (!cached[0] || !isFailure(thrown)) throw thrown;
    warn('update_check_failed', `Using the cached model without knowing whether it is the latest. ${thrown.message}`);
    return cached[0];
  }
}

function chooseRecord(
  remote: Remote,
  cache: ModelCache,
  revalidate: boolean,
  startRuntime: StartRuntime,
): Promise<ModelRecord> | ModelRecord {
  const [cached] = cache.usable(remote.only);
  if (cached && (!revalidate || isOffLimits(remote.id))) return cached;
  if (cached || remote.format === 'folder') return describe(remote, cache, startRuntime);
  // The download itself shows whether an unfinished file is still the same.
  return cache.partial?.validator ? cache.partial : emptyRecord(remote.id);
}

export async function openSource(
  { address, cache: caching, revalidate, supplements }: Setup,
  tracker: ProgressTracker,
  startRuntime: StartRuntime,
): Promise<ModelSource> {
  const remote = await locate(address, startRuntime);
  if (remote instanceof Blob) {
    const label = remote instanceof File ? remote.name : 'The file';
    return {
      label,
      size: remote.size,
      cache: ModelCache.disabled('A local file is not copied.'),
      bytes: readBlob(remote, label),
    };
  }
  const preset = remote.preset && (await withSupplement(remote.preset, supplements));
  const cache =
    caching && !remote.id.startsWith('blob:')
      ? await ModelCache.open(remote.id, () => tracker.waiting())
      : ModelCache.disabled('Caching is off for this load.');
  try {
    const record = await chooseRecord(remote, cache, revalidate, startRuntime);
    const read = remote.format === 'folder' ? readFolder : preset ? readHubFile : readGguf;
    const bytes = read({ record, cache, tracker, bindings: BINDINGS[kindOf(record)] }, startRuntime);
    return { label: remote.id, size: record.size, cache, record, bytes, preset };
  } catch (thrown) {
    cache.close();
    throw withPresetHint(thrown, address);
  }
}

async function withSupplement({ name, supplement }: Preset, urls: Setup['supplements']): Promise<ModelSource['preset']> {
  return { name, supplement: supplement ? await fetchDataFile(urls[supplement]!) : new Uint8Array() };
}

export async function measure(address: ModelAddress, startRuntime: StartRuntime): Promise<ModelSize> {
  const remote = await locate(address, startRuntime);
  if (remote instanceof Blob) return { bytes: remote.size, cached: true };
  const cache = await ModelCache.open(remote.id);
  const record = await describe(remote, cache, startRuntime).catch((thrown: unknown) =>
    Promise.reject(withPresetHint(thrown, address)),
  );
  if (record.size > CHECKED_ABOVE_BYTES) {
    await startRuntime(kindOf(record));
    checkRoomFor(record.size, BINDINGS[kindOf(record)]);
  }
  const { kind } = record;
  const cached = cache.isComplete(record);
  const outdated = !cached && cache.usable(remote.only).length > 0;
  const storedBytes = !cached && cache.hasUnfinished ? await cache.storedBytes(record.parts) : 0;
  const marks = { ...(storedBytes > 0 && { storedBytes }), ...(outdated && { outdated }), ...(kind && { kind }) };
  return { bytes: record.size || undefined, cached, ...marks };
}

/** A mistyped preset fails as a missing folder does, so this adds a hint to the message. */
function withPresetHint(thrown: unknown, { model }: ModelAddress): unknown {
  if (!isFailure(thrown) || typeof model !== 'string' || /\/|\.gguf$/i.test(model)) return thrown;
  return new EmochatError(thrown.code, `${thrown.message} If "${model}" is meant as a preset, check its spelling.`, thrown.status);
}

async function* readBlob(blob: Blob, label: string): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < blob.size; start += FILE_SLICE_BYTES) {
    const slice = await blob
      .slice(start, start + FILE_SLICE_BYTES)
      .arrayBuffer()
      .catch(() =>
        Promise.reject(
          new EmochatError('io', `${label} cannot be read: it may have been moved or changed. Choose it again.`),
        ),
      );
    yield new Uint8Array(slice);
    release(slice);
  }
}
