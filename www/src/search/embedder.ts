/** Starts a search worker that holds only an embedder. */
import { folderOf } from '../page/arguments.js';
import type { Access } from '../requests.js';
import type { EmbedderSource } from './protocol.js';
import { Searcher } from './searcher.js';
import type { OpenOptions } from './types.js';

/** `option` is what an error calls `model`. */
export function embedderSource(option: string, model: string | URL | undefined, access: Access): EmbedderSource {
  return { folder: folderOf(option, model), name: model?.toString(), access };
}

export function startEmbedder(source: EmbedderSource, options: OpenOptions): Promise<Searcher> {
  return Searcher.start(
    (connection, modules, listeners) => connection.request('openEmbedder', { modules, ...source }, listeners),
    options,
  );
}
