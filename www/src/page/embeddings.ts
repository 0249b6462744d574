/** Answers OpenAI's embeddings route. The embedder has a worker of its own, which the first request starts. */
import { isFailure } from '../errors.js';
import type { HttpResponse } from '../requests.js';
import { startEmbedder } from '../search/embedder.js';
import type { EmbedderSource } from '../search/protocol.js';
import type { Searcher } from '../search/searcher.js';
import { abortable } from './abortable.js';

export type EmbeddingsRoute = (body: string, signal: AbortSignal) => Promise<HttpResponse>;

/** The embedder ends when `disposed` aborts. If it fails to load, the next request tries again. */
export function embeddingsRoute(source: EmbedderSource, assets: string | undefined, disposed: AbortSignal): EmbeddingsRoute {
  let starting: Promise<Searcher> | undefined;
  disposed.addEventListener('abort', () => void starting?.then((searcher) => searcher.dispose(), () => undefined));

  return async (body, signal) => {
    disposed.throwIfAborted();
    starting ??= startEmbedder(source, { assets, signal: disposed }).catch((thrown: unknown) => {
      starting = undefined;
      throw thrown;
    });
    try {
      return await (await abortable(starting, signal)).request('embeddings', body, signal);
    } catch (thrown) {
      if (signal.aborted || disposed.aborted || !isFailure(thrown)) throw thrown;
      // A client would report a rejection as a lost connection, without its cause.
      const error = { code: thrown.code, message: thrown.message, type: 'server_error', param: null };
      return { status: 500, body: JSON.stringify({ error }) };
    }
  };
}
