/** Fetches and compiles one of the package's wasm files. */
import { EmochatError, messageOf } from '../errors.js';
import { downloadWhole } from './download.js';

export const EMPTY_MODULE = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];

export async function compile(url: string): Promise<WebAssembly.Module> {
  try {
    // Only this way may a browser reuse the machine code of an earlier visit.
    return await WebAssembly.compileStreaming(fetch(url));
  } catch {
    await WebAssembly.compile(new Uint8Array(EMPTY_MODULE)).catch(() => {
      throw new EmochatError(
        'blocked_by_csp',
        "The page's Content Security Policy forbids WebAssembly. Add 'wasm-unsafe-eval' to its script-src.",
      );
    });
  }
  // Streaming also fails on a broken link, and on a host that does not know the type application/wasm.
  return WebAssembly.compile(await downloadWhole(url)).catch((thrown: unknown) => {
    throw new EmochatError(
      'worker_failed',
      `${url} is not the package's WebAssembly (${messageOf(thrown)}). Upload all of the package's files, unchanged.`,
    );
  });
}
