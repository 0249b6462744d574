/** A site's index. Its pages, vectors and encoders always come from one version of its folder. */
import { Index } from '../../../wasm/search.js';
import { EmochatError } from '../../errors.js';
import type { Part } from '../../storage/models.js';
import { REVALIDATE_MS } from '../../worker/download.js';
import type { RequestContext } from '../../worker/serve.js';
import type { EncoderSize } from '../protocol.js';
import { sizeOf } from './cache.js';
import { Encoder, readWithModule } from './encoders.js';
import { meaningParts, type Folder } from './folder.js';
import { withBestVersion, withSuccessor } from './versions.js';

export class Site {
  private constructor(
    public index: Index,
    private folder: Folder,
    /** The URL of the encoders' module. It is unset for keyword search alone. */
    private readonly module: string | undefined,
  ) {}

  static open(url: string, module: string | undefined): Promise<Site> {
    return withBestVersion(url, async (folder, fallback) => {
      const read = (parts: Part[]): Promise<Uint8Array> => (fallback ? readUnlessSilent(folder, parts) : folder.read(parts));
      const index = new Index(await read(folder.manifest.pages));
      // A stored version that answers by meaning is replaced only by one that has its vectors too.
      if (fallback && module !== undefined && (await hasEncoders(fallback))) await read(folder.manifest.meaning?.vectors ?? []);
      await folder.commit();
      return new Site(index, folder, module);
    });
  }

  measureEncoders(): Promise<EncoderSize> {
    return measure(this.folder);
  }

  async loadEncoders(context: RequestContext): Promise<void> {
    const { module } = this;
    if (module === undefined) return;
    await withSuccessor(this.folder, async (folder) => {
      if (folder !== this.folder) await this.#moveTo(folder, context.signal);
      const { meaning } = folder.manifest;
      if (!meaning) return;
      const read = await readWithModule(folder, [meaning.vectors, meaning.embedder, meaning.reranker], module, context);
      this.index.setVectors(read[0]);
      this.index.setEncoders(meaning.encoders, new Encoder(read[1]), new Encoder(read[2]));
    });
  }

  async #moveTo(folder: Folder, signal: AbortSignal): Promise<void> {
    const index = new Index(await folder.read(folder.manifest.pages, signal));
    await folder.commit();
    this.index.free();
    [this.index, this.folder] = [index, folder];
  }
}

async function measure(folder: Folder): Promise<EncoderSize> {
  const parts = meaningParts(folder.manifest);
  return { bytes: sizeOf(parts), storedBytes: await folder.storedBytes(parts) };
}

async function hasEncoders(folder: Folder): Promise<boolean> {
  const { bytes, storedBytes } = await measure(folder);
  return bytes > 0 && storedBytes === bytes;
}

/** Gives up after a few seconds without a byte, where a download would otherwise retry for minutes. */
async function readUnlessSilent(folder: Folder, parts: Part[]): Promise<Uint8Array> {
  const silence = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restart = (): void => {
    clearTimeout(timer);
    const giveUp = (): void => silence.abort(new EmochatError('download_failed', `The host of ${folder.url} went silent.`));
    timer = setTimeout(giveUp, REVALIDATE_MS);
  };
  restart();
  return folder.read(parts, silence.signal, restart).finally(() => clearTimeout(timer));
}
