/**
 * Keeps an index or a published embedder in the cache of models, where `listModels` and `deleteModel` find it.
 *
 * Its record's first part is its main file: `index.json`, or the converted embedder. The record's id is that file's
 * URL, and the other parts are stored as they are needed. A part is checked against its SHA-256 at every read, so it
 * has no block checksums.
 */
import { sha256 } from '../../../wasm/search.js';
import { hashOf, RECORD_VERSION, type ModelRecord, type Part } from '../../storage/models.js';
import { ModelCache } from '../../worker/cache.js';
import { digest, partUrl, type Bytes, type PartStore } from '../../worker/verified-part.js';
import { readLegacyFile, removeLegacyFiles } from './legacy-cache.js';

/** Holds the lock for one access only, so that keyword search never waits for another tab's download. */
async function withCache<T>(id: string, act: (cache: ModelCache) => Promise<T>): Promise<T> {
  const cache = await ModelCache.open(id, () => undefined);
  try {
    return await act(cache);
  } finally {
    cache.close();
  }
}

/** Returns the main file of the version that opens offline, unless it is missing or damaged. */
export function readMainFile(id: string): Promise<Bytes | undefined> {
  return withCache(id, async (cache) => {
    const part = cache.whole?.parts[0];
    if (!part) return undefined;
    const bytes = new Uint8Array(part.size);
    await cache.read(part, bytes);
    return (await hashOf(bytes)) === part.sha256 ? bytes : undefined;
  });
}

/** One version of an index or an embedder in the cache. Where nothing can be stored, its writes do nothing. */
export class SearchCache implements PartStore {
  #disabledReason?: string;

  private constructor(
    private readonly record: ModelRecord,
    private readonly mainFile: Bytes,
  ) {}

  static async forVersion(id: string, name: string, mainFile: Bytes, others: Part[] = []): Promise<SearchCache> {
    const parts = [{ size: mainFile.length, sha256: await digest(mainFile, sha256) }, ...others];
    return new SearchCache({ version: RECORD_VERSION, id, name, size: sizeOf(parts), parts }, mainFile);
  }

  async read(part: Part, target: Bytes): Promise<number> {
    const filled = await withCache(this.record.id, (cache) => cache.read(part, target));
    const legacy = filled < part.size ? await readLegacyFile(partUrl(this.record.id, part)) : undefined;
    if (legacy?.length !== part.size) return filled;
    target.set(legacy);
    return part.size;
  }

  /** Returns how many bytes of these parts are on the device, unchecked. */
  async storedBytes(parts: Part[]): Promise<number> {
    return (await ModelCache.open(this.record.id)).storedBytes(parts);
  }

  write(part: Part, bytes: Bytes): Promise<void> {
    return this.#change((cache, record) => cache.store(record, part, bytes));
  }

  /** Makes this the version that opens offline, and moves in what an earlier release stored of it. */
  commit(): Promise<void> {
    return this.#change(async (cache, record) => {
      const [main, ...others] = record.parts;
      await cache.store(record, main!, this.mainFile);
      for (const part of others) {
        const legacy = cache.disabledReason ? undefined : await readLegacyFile(partUrl(record.id, part));
        if (legacy && (await hashOf(legacy)) === part.sha256) await cache.store(record, part, legacy);
      }
      await cache.commit(record);
      if (!cache.disabledReason) await removeLegacyFiles(record.id);
    });
  }

  /** After one write has failed no other is tried, so a version that lacks a part never replaces a working one. */
  #change(act: (cache: ModelCache, record: ModelRecord) => Promise<void>): Promise<void> {
    return withCache(this.record.id, async (cache) => {
      cache.disabledReason ??= this.#disabledReason;
      // The cache recognises its records by identity.
      const stored = [cache.whole, cache.partial].find((each) => each?.parts[0]?.sha256 === this.record.parts[0]!.sha256);
      await act(cache, stored ?? this.record);
      this.#disabledReason = cache.disabledReason;
    });
  }
}

export function sizeOf(parts: Part[]): number {
  return parts.reduce((sum, { size }) => sum + size, 0);
}
