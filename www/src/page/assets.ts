/** Where the worker and the wasm are. Bundlers look for exactly this form, `new URL(literal, import.meta.url)`. */
import { EmochatError, messageOf } from '../errors.js';
import type { Builds } from '../protocol.js';

/** Before version 8, Vite's dev server moves the package's script and leaves its other files behind. */
function placeOf(url: URL): string {
  return url.href.replace(/\/node_modules\/\.vite\/deps\/(?=[^/]+$)/, '/node_modules/emochat/pkg/');
}

export function builds(): Builds {
  return {
    simd128: placeOf(new URL('./simd128.wasm', import.meta.url)),
    relaxed: placeOf(new URL('./relaxed.wasm', import.meta.url)),
    'simd128-threads': placeOf(new URL('./simd128-threads.wasm', import.meta.url)),
    'relaxed-threads': placeOf(new URL('./relaxed-threads.wasm', import.meta.url)),
  };
}

function workerUrl(): URL {
  return new URL(placeOf(new URL('./worker.js', import.meta.url)));
}

let importer: string | undefined;

export function startWorker(): Worker {
  const url = workerUrl();
  try {
    if (url.origin === location.origin) return new Worker(url, { type: 'module', name: 'emochat' });
    // A worker must share the page's origin, but it may import from any.
    importer ??= URL.createObjectURL(new Blob([`import ${JSON.stringify(url.href)};`], { type: 'text/javascript' }));
    return new Worker(importer, { type: 'module', name: 'emochat' });
  } catch (thrown) {
    throw workerFailed(messageOf(thrown));
  }
}

export function workerFailed(cause: string): EmochatError {
  const url = workerUrl();
  const needs =
    url.origin === location.origin
      ? "that a Content Security Policy allows worker-src 'self', and that an isolated page's Cross-Origin-Embedder-Policy header is sent with it too"
      : `that its host allows CORS, and that a Content Security Policy allows worker-src blob: ${url.origin}`;
  return new EmochatError(
    'worker_failed',
    `Could not start the worker ${url.href} (${cause}). Check that the file is served as JavaScript, ${needs}.`,
  );
}
