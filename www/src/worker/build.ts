/** Chooses which of a runtime's four wasm builds this browser gets, and starts it. */
import { EmochatError } from '../errors.js';
import type { Builds, ModelKind, Setup } from '../protocol.js';
import { notePageBytes } from './device-memory.js';
import { BINDINGS } from './runtime.js';
import { EMPTY_MODULE, loadModule } from './wasm.js';

const PAGE_BYTES = 65536;
const INITIAL_PAGES = 64;
/** The limits to try are 4, 2 and 1 GiB. Shared memory reserves its maximum at once, which phones may refuse. */
const MAXIMUM_PAGES = [65536, 32768, 16384];

/** `i32.const 0`, `i8x16.splat` */
const VECTOR = [0x41, 0, 0xfd, 0x0f];
/** `i32x4.relaxed_dot_i8x16_i7x16_add_s` */
const RELAXED_DOT = [...VECTOR, ...VECTOR, ...VECTOR, 0xfd, 0x93, 0x02];

export interface Instance {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  threads: number;
  threadsReason: string;
}

/** Detects a SIMD feature by validating a function that returns a v128 from these instructions. */
function supports(instructions: number[]): boolean {
  const type = [1, 5, 1, 0x60, 0, 1, 0x7b];
  const declaration = [3, 2, 1, 0];
  const body = [0, ...instructions, 0x0b];
  return WebAssembly.validate(
    new Uint8Array([...EMPTY_MODULE, ...type, ...declaration, 10, body.length + 2, 1, body.length, ...body]),
  );
}

function reserve(shared: boolean): WebAssembly.Memory | undefined {
  for (const maximum of MAXIMUM_PAGES) {
    try {
      const memory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared });
      notePageBytes(maximum * PAGE_BYTES);
      return memory;
    } catch {
      // Try a smaller one.
    }
  }
  return undefined;
}

const NO_SHARED_MEMORY = 'The browser could not give enough shared memory.';

function whyOneThread({ threads, sharedMemory, threadsCrashed }: BuildOptions): string | undefined {
  if (threads === 1) return 'One thread was asked for.';
  if (!crossOriginIsolated)
    return 'The page is not cross-origin isolated. Threads need the Cross-Origin-Opener-Policy and Cross-Origin-Embedder-Policy headers.';
  // WebKitGTK isolates a page and makes shared memory, but cannot hand it to another worker.
  if (typeof SharedArrayBuffer === 'undefined') return 'This browser does not share memory between workers.';
  if (threads === undefined && navigator.hardwareConcurrency === 1) return 'The device has one core.';
  if (threadsCrashed) return 'A model crashed in shared memory, so this page goes on without threads.';
  return sharedMemory ? undefined : NO_SHARED_MEMORY;
}

type BuildOptions = Pick<Setup, 'threads' | 'simd' | 'sharedMemory' | 'threadsCrashed'>;

export async function startBuild(
  kind: ModelKind,
  builds: Record<ModelKind, Builds>,
  options: BuildOptions = { threads: 1, sharedMemory: false },
): Promise<Instance> {
  if (!supports(VECTOR))
    throw new EmochatError(
      'unsupported_browser',
      'This browser has no WebAssembly SIMD. Use Chrome 111, Firefox 114, Safari 16.4 or later.',
    );
  const simd = options.simd ?? (supports(RELAXED_DOT) ? 'relaxed' : 'simd128');
  const oneThreadReason = whyOneThread(options);
  const shared = oneThreadReason ? undefined : reserve(true);
  const memory = shared ?? reserve(false);
  if (!memory)
    throw new EmochatError(
      'model_too_large',
      'The browser has no memory left for a model. Close other tabs and try again.',
    );

  const { default: instantiate, chooseThreads } = BINDINGS[kind];
  const module = await loadModule(instantiate, builds[kind][shared ? (`${simd}-threads` as const) : simd], memory);
  if (!shared) return { module, memory, threads: 1, threadsReason: oneThreadReason ?? NO_SHARED_MEMORY };
  const cores = navigator.hardwareConcurrency;
  const threads = chooseThreads(options.threads, cores);
  return {
    module,
    memory,
    threads,
    threadsReason:
      threads === options.threads ? `${threads} threads were asked for.` : `Chosen for a device with ${cores} cores.`,
  };
}
