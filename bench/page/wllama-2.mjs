import { Wllama } from '/peers/wllama-2/esm/index.min.js';
import { tokenLoop } from './token-loop.mjs';

/** @param {{ threads: number, contextTokens: number, settings: object }} options */
export async function open({ threads, contextTokens, settings }) {
  const builds = ['single-thread/wllama.wasm', 'multi-thread/wllama.wasm'];
  const paths = Object.fromEntries(builds.map((build) => [build, `/peers/wllama-2/esm/${build}`]));
  const wllama = new Wllama(paths, { suppressNativeLog: true });
  const url = new URL('/peer-models/smollm2.gguf', location.href).href;
  await wllama.loadModelFromUrl(url, { n_threads: threads, n_ctx: contextTokens, ...settings });
  if (wllama.getNumThreads() !== threads) throw new Error(`wllama did not start ${threads} threads.`);
  await wllama.samplingInit({ temp: 0, top_k: 1 });

  return tokenLoop({
    encode: (text) => wllama.tokenize(text, true),
    decode: (tokens) => wllama.detokenize(tokens, true),
    async forward(tokens) {
      await wllama.decode(tokens, {});
      return (await wllama.samplingSample()).token;
    },
    mark: () => undefined,
    rewind: (_, length) => (length === 0 ? wllama.kvClear() : wllama.kvRemove(length, -1)),
  });
}
