/** Fetches encoders, and the module that runs them. */
import instantiate, { convert, EmbeddingsRequest, Encoder, publishedFiles } from '../../../wasm/encoder.js';
import type { Part } from '../../storage/models.js';
import { downloadWhole } from '../../worker/download.js';
import type { RequestContext } from '../../worker/serve.js';
import { loadModule } from '../../worker/wasm.js';
import type { Bytes } from '../../worker/verified-part.js';
import { readMainFile, SearchCache, sizeOf } from './cache.js';
import type { Folder, OnBytes } from './folder.js';
import { readLegacyFile } from './legacy-cache.js';

export { EmbeddingsRequest, Encoder };

export function reporter({ update }: RequestContext, total: number): OnBytes {
  let loaded = 0;
  return (bytes, downloaded) => {
    loaded += bytes;
    update({ type: 'loading', progress: { phase: downloaded ? 'download' : 'load', loaded, total } });
  };
}

/**
 * Reads these files of a folder side by side, and loads the encoders' module. One failure stops them all, and this
 * settles only once each has stored what it has received.
 */
export async function readWithModule<const Files extends Part[][]>(
  folder: Folder,
  files: Files,
  module: string,
  context: RequestContext,
): Promise<{ [At in keyof Files]: Uint8Array }> {
  const stop = new AbortController();
  const abort = (): void => stop.abort(context.signal.reason);
  context.signal.throwIfAborted();
  context.signal.addEventListener('abort', abort);
  const onBytes = reporter(context, sizeOf(files.flat()));
  const reads = files.map((parts) => folder.read(parts, stop.signal, onBytes));
  const jobs = [...reads, loadModule(instantiate, module, undefined, stop.signal)];
  await Promise.all(jobs.map((job) => job.catch((thrown: unknown) => stop.abort(thrown))));
  stop.signal.throwIfAborted();
  return (await Promise.all(reads)) as { [At in keyof Files]: Uint8Array };
}

/**
 * Loads the embedder at the URL `repository` on a hub.
 * It is cached after conversion, at a fifth of the download's size.
 */
export async function publishedEncoder(repository: string, module: string, onBytes: OnBytes): Promise<Encoder> {
  await loadModule(instantiate, module);
  const cached = await readMainFile(repository);
  if (cached) return new Encoder(cached);
  const file = (await readLegacyFile(repository)) ?? (await downloadAndConvert(repository, onBytes));
  const encoder = new Encoder(file);
  const cache = await SearchCache.forVersion(repository, repository.replace(/^.*\//, ''), file);
  await cache.commit();
  return encoder;
}

async function downloadAndConvert(repository: string, onBytes: OnBytes): Promise<Bytes> {
  const fetchFile = (name: string): Promise<Uint8Array> =>
    downloadWhole(`${repository}/resolve/main/${name}`, {}, (bytes) => onBytes(bytes, true));
  const [config, tokenizer, weights] = await Promise.all(publishedFiles().map(fetchFile));
  return convert(config!, tokenizer!, weights!) as Bytes;
}
