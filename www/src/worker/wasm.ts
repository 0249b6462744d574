/** Loads the package's wasm modules. Their bindings take and return plain values, and throw a `Failure`. */
import { EmochatError, messageOf } from '../errors.js';
import { downloadWhole } from './download.js';

export const EMPTY_MODULE = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];

/** The default export of a module's generated bindings. */
type Instantiate = (source: { module_or_path: WebAssembly.Module; memory?: WebAssembly.Memory }) => Promise<unknown>;

const loads = new Map<Instantiate, Promise<WebAssembly.Module>>();

/**
 * Fetches, compiles and instantiates a module, once. After a failure, the next call tries again.
 * Only the runtime takes a `memory`, which its threads share.
 */
export function loadModule(
  instantiate: Instantiate,
  url: string,
  memory?: WebAssembly.Memory,
  signal?: AbortSignal,
): Promise<WebAssembly.Module> {
  const loading =
    loads.get(instantiate) ??
    compile(url, signal).then(async (module) => {
      await instantiate({ module_or_path: module, memory });
      return module;
    });
  loads.set(instantiate, loading);
  loading.catch(() => loads.delete(instantiate));
  return loading;
}

async function compile(url: string, signal?: AbortSignal): Promise<WebAssembly.Module> {
  try {
    // A browser reuses the machine code of an earlier visit only when it compiles from a stream.
    return await WebAssembly.compileStreaming(fetch(url, { signal }));
  } catch {
    await WebAssembly.compile(new Uint8Array(EMPTY_MODULE)).catch(() => {
      throw new EmochatError(
        'blocked_by_csp',
        "The page's Content Security Policy forbids WebAssembly. Add 'wasm-unsafe-eval' to its script-src.",
      );
    });
  }
  // Streaming also fails on a broken link, and on a host that does not know the type application/wasm.
  return WebAssembly.compile(await downloadWhole(url, { signal, ofPackage: true })).catch((thrown: unknown) => {
    throw new EmochatError(
      'worker_failed',
      `${url} is not the package's WebAssembly (${messageOf(thrown)}). Upload all of the package's files, unchanged.`,
    );
  });
}
