/** What the page's code asks of a browser. `#platform` names this file, or under Node `node/platform.ts`. */
import { EmochatError, messageOf } from '../errors.js';
import { assetAddress, type Asset } from './assets.js';

const PROBE_MS = 3000;

export const HAS_STORAGE: boolean = true;

/** A browser's cache has no path. */
export function usualCacheDir(): string | undefined {
  return undefined;
}

export function checkPlatform(): void {
  if (typeof Worker === 'function' && typeof WebAssembly === 'object' && typeof location === 'object') return;
  throw new EmochatError(
    'unsupported_browser',
    "emochat needs web workers and WebAssembly. An extension's service worker has no Worker: use an offscreen document. Under server rendering, call it on the client only.",
  );
}

export function urlOf(address: string | URL): string {
  return new URL(address, typeof document === 'object' ? document.baseURI : location.href).href;
}

export function assetUrl(asset: Asset, folder?: string): string {
  return urlOf(assetAddress(asset, folder));
}

const importers = new Map<string, string>();

export function startWorker(script: Asset, folder?: string): Worker {
  let url = assetAddress(script, folder);
  try {
    url = urlOf(url);
    if (new URL(url).origin === location.origin) return new Worker(url, { type: 'module', name: 'emochat' });
    // A worker must share the page's origin, but it may import from any.
    if (!importers.has(url))
      importers.set(url, URL.createObjectURL(new Blob([`import ${JSON.stringify(url)};`], { type: 'text/javascript' })));
    return new Worker(importers.get(url)!, { type: 'module', name: 'emochat' });
  } catch (thrown) {
    throw blocked(url, messageOf(thrown));
  }
}

/** The browser does not say why a worker did not load, so this asks its host for the file. */
export async function workerFailed(script: Asset, folder?: string): Promise<EmochatError> {
  const url = assetUrl(script, folder);
  const response = await fetch(url, { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => undefined);
  // Many hosts answer a missing file with their front page.
  const isPage = response?.ok && response.headers.get('content-type')?.startsWith('text/html');
  if (!isPage && ![403, 404].includes(response?.status ?? 0)) return blocked(url, 'it did not load');
  return new EmochatError(
    'worker_failed',
    `${url} is missing. Copy ${script.name} and the .wasm and .data files from node_modules/emochat/pkg to there, or to a folder that you name in the option \`assets\`.`,
  );
}

function blocked(url: string, cause: string): EmochatError {
  const needs = url.startsWith(`${location.origin}/`)
    ? "that a Content Security Policy allows worker-src 'self', and that an isolated page's Cross-Origin-Embedder-Policy header is sent with it too"
    : 'that its host allows CORS, and that a Content Security Policy allows that host and blob: in worker-src';
  return new EmochatError(
    'worker_failed',
    `Could not start the worker ${url} (${cause}). Check that the file is served as JavaScript, ${needs}. If it is elsewhere, name its folder in the option \`assets\`.`,
  );
}
