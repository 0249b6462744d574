import { Wllama } from '/peers/@wllama/wllama/esm/index.min.js';
import { llamaServer } from './llama-server.mjs';

/** @param {{ threads: number, contextTokens: number, settings: object }} options */
export async function open({ threads, contextTokens, settings }) {
  const wllama = new Wllama({ default: '/peers/@wllama/wllama/esm/wasm/wllama.wasm' }, { suppressNativeLog: true });
  // Its fallback build comes from a CDN, and is slower.
  wllama.setCompat(null);
  const url = new URL('/peer-models/smollm2.gguf', location.href).href;
  await wllama.loadModelFromUrl(url, {
    n_threads: threads,
    n_ctx: contextTokens,
    n_gpu_layers: 0,
    n_parallel: 1,
    warmup: false,
    ...settings,
  });
  if (wllama.getNumThreads() !== threads) throw new Error(`wllama did not start ${threads} threads.`);
  return llamaServer((request) => wllama.createCompletion(request));
}
