/** Reads one version of a folder that `emochat index` wrote, from the cache or else from its host. */
import { readManifest, sha256 } from '../../../wasm/search.js';
import { EmochatError } from '../../errors.js';
import type { Part } from '../../storage/models.js';
import { downloadWhole, refusePlaceholderFile, REVALIDATE_MS, type DownloadOptions } from '../../worker/download.js';
import { partUrl, readVerifiedPart, type Bytes } from '../../worker/verified-part.js';
import { readMainFile, SearchCache, sizeOf } from './cache.js';
import { readLegacyFile } from './legacy-cache.js';

const MANIFEST = 'index.json';

/** The files for search by meaning. `encoders` names the pair that made the vectors. */
interface EncoderFiles extends Record<'vectors' | 'embedder' | 'reranker', Part[]> {
  encoders: string;
}

interface Manifest {
  pages: Part[];
  meaning?: EncoderFiles;
}

/** Reports a number of bytes that were read, and whether they came from the host. */
export type OnBytes = (bytes: number, downloaded: boolean) => void;

export class Folder {
  private constructor(
    readonly url: string,
    readonly manifest: Manifest,
    private readonly cache: SearchCache,
  ) {}

  /** Returns the version that opens offline, if the device has one. */
  static async stored(url: string): Promise<Folder | undefined> {
    const text = (await readMainFile(url + MANIFEST)) ?? (await readLegacyFile(url + MANIFEST));
    return text && Folder.#described(url, text).catch(() => undefined);
  }

  /** Returns the host's version. Nothing has been downloaded yet, so a host that fails is soon given up on. */
  static async hosted(url: string, options: DownloadOptions = { outageMs: REVALIDATE_MS }): Promise<Folder> {
    return Folder.#described(url, await downloadWhole(url + MANIFEST, options));
  }

  static async #described(url: string, text: Bytes): Promise<Folder> {
    const id = url + MANIFEST;
    refusePlaceholderFile(id, text);
    const manifest = readManifest(text) as Manifest;
    const parts = [...manifest.pages, ...meaningParts(manifest)];
    return new Folder(url, manifest, await SearchCache.forVersion(id, 'search index', text, parts));
  }

  /** Returns the host's version if it is another one, and the host says so in time. */
  async successor(): Promise<Folder | undefined> {
    const options = { once: true, signal: AbortSignal.timeout(REVALIDATE_MS) };
    const hosted = await Folder.hosted(this.url, options).catch(() => undefined);
    return JSON.stringify(hosted?.manifest) === JSON.stringify(this.manifest) ? undefined : hosted;
  }

  /** Makes this the version that opens offline. Call it once the parts that opening needs have been read. */
  commit(): Promise<void> {
    return this.cache.commit();
  }

  get meaning(): EncoderFiles {
    if (this.manifest.meaning) return this.manifest.meaning;
    throw new EmochatError('invalid_model', `The index at ${this.url} is for keywords alone, and has no encoders.`);
  }

  storedBytes(parts: Part[]): Promise<number> {
    return this.cache.storedBytes(parts);
  }

  /** Returns the parts joined into one file. */
  async read(parts: Part[], signal?: AbortSignal, onBytes?: OnBytes): Promise<Uint8Array> {
    const file = new Uint8Array(sizeOf(parts));
    let filled = 0;
    for (const part of parts) {
      const tracker = {
        downloading: false,
        received(bytes: number): void {
          if (bytes !== 0) onBytes?.(bytes, tracker.downloading);
        },
      };
      const request = { url: partUrl(this.url, part), store: this.cache, tracker, sha256, signal };
      await readVerifiedPart(part, file.subarray(filled, filled + part.size), request);
      filled += part.size;
    }
    return file;
  }
}

/** The parts that search by meaning needs beside the pages. */
export function meaningParts({ meaning }: Manifest): Part[] {
  return meaning ? [...meaning.vectors, ...meaning.embedder, ...meaning.reranker] : [];
}
