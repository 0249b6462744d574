/** Where the worker and the wasm are. Bundlers look for exactly this form, `new URL(literal, import.meta.url)`. */
import type { Builds } from '../protocol.js';

export type Asset = 'worker.js' | `${keyof Builds}.wasm`;

function linkedFiles(): Record<Asset, URL> {
  return {
    'worker.js': new URL('./worker.js', import.meta.url),
    'simd128.wasm': new URL('./simd128.wasm', import.meta.url),
    'relaxed.wasm': new URL('./relaxed.wasm', import.meta.url),
    'simd128-threads.wasm': new URL('./simd128-threads.wasm', import.meta.url),
    'relaxed-threads.wasm': new URL('./relaxed-threads.wasm', import.meta.url),
  };
}

/** A bundle that is no module has no `import.meta.url`, and can learn its own address only while it first runs. */
const classicScript = ((): string | undefined => {
  try {
    return void linkedFiles();
  } catch {
    return (globalThis.document?.currentScript as HTMLScriptElement | null)?.src ?? '';
  }
})();

/** `folder` is the caller's choice. Without it the address may be only a path, as Next.js gives it. */
export function assetAddress(name: Asset, folder?: string): string {
  if (folder !== undefined) return folder + name;
  if (classicScript !== undefined) return classicScript.replace(/[^/?#]*([?#].*)?$/, name);
  // Before version 8, Vite's dev server moves the package's script and leaves its other files behind.
  return linkedFiles()[name].href.replace(/\/node_modules\/\.vite\/deps\/(?=[^/]+$)/, '/node_modules/emochat/pkg/');
}
