import type { Method, RequestOf, ResultOf } from '../protocol.js';
import { Connection } from './connection.js';
import { WORKER } from './core-assets.js';

/** One request to a worker of its own, for the jobs that need the wasm but no model. */
export async function requestOnce<M extends Method>(
  method: M,
  request: RequestOf<M>,
  signal?: AbortSignal,
  assets?: string,
): Promise<ResultOf<M>> {
  const connection = new Connection(WORKER, assets);
  try {
    return await connection.request(method, request, { signal });
  } finally {
    connection.close();
  }
}
