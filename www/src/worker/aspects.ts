/** Loads an encoder's model for aspects, which lies in its folder and is fetched only when a call needs it. */
import { isFailure } from '../errors.js';
import type { Setup } from '../protocol.js';
import type { ModelRecord } from '../storage/models.js';
import { ModelCache } from './cache.js';
import { modelChanged } from './download.js';
import { areSame, readManifest, sizeOf } from './folder.js';
import { readParts } from './parts.js';
import { ProgressTracker } from './progress.js';
import { BINDINGS, type Runtime } from './runtime.js';

let loading: Promise<void> | undefined;

/** Calls share one download. After a failure, the next call tries again. */
export function loadAspects(runtime: Runtime, model: ModelRecord, setup: Setup): Promise<void> {
  return (loading ??= read(model, setup)
    .then((file) => runtime.loadAspects?.(file))
    .finally(() => (loading = undefined)));
}

async function read(model: ModelRecord, { cache: caching, revalidate }: Setup): Promise<Uint8Array | undefined> {
  const cache = caching ? await ModelCache.open(model.id, () => undefined) : ModelCache.disabled('Caching is off.');
  try {
    const record = (!revalidate && cache.aspects) || (await describe(model, cache.aspects));
    if (record.size === 0) return undefined;
    const file = new Uint8Array(record.size);
    const tracker = new ProgressTracker(() => undefined);
    let filled = 0;
    for await (const piece of readParts({ record, cache, tracker, bindings: BINDINGS.encoder })) {
      file.set(piece, filled);
      filled += piece.length;
    }
    await cache.commit(record);
    return file;
  } finally {
    cache.close();
  }
}

/** Returns the record of what the host has for this model, or the cached one if the host cannot say. */
async function describe(model: ModelRecord, cached: ModelRecord | undefined): Promise<ModelRecord> {
  // The model's runtime is running, and a folder that needs another has been replaced.
  const refuseChat = (kind: string): Promise<void> =>
    kind === 'encoder' ? Promise.resolve() : Promise.reject(modelChanged(model.id));
  try {
    const { parts: weights, aspects: parts = [] } = await readManifest(model.id, cached !== undefined, refuseChat);
    if (!areSame(weights, model.parts)) throw modelChanged(model.id);
    return cached && areSame(cached.parts, parts) ? cached : { ...model, only: 'aspects', parts, size: sizeOf(parts) };
  } catch (thrown) {
    if (cached && isFailure(thrown)) return cached;
    throw thrown;
  }
}
