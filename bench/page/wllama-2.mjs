import { Wllama } from '/peers/wllama-2/esm/index.min.js';
import { tokenLoop } from './token-loop.mjs';

const SMALLEST_F32 = 2 ** -149;

/** @param {{ model: string, threads: number, contextTokens: number, settings: object }} options */
export async function open({ model, threads, contextTokens, settings }) {
  const builds = ['single-thread/wllama.wasm', 'multi-thread/wllama.wasm'];
  const paths = Object.fromEntries(builds.map((build) => [build, `/peers/wllama-2/esm/${build}`]));
  const wllama = new Wllama(paths, { suppressNativeLog: true });
  const url = new URL(model, location.href).href;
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
    // It gives every token's probability, whose logarithm is the logit less a constant.
    async logits(tokens) {
      await wllama.decode(tokens, {});
      const candidates = await wllama.getLogits(-1);
      const logits = new Float32Array(candidates.length);
      for (const { token, p } of candidates) logits[token] = Math.log(Math.max(p, SMALLEST_F32));
      return logits;
    },
    mark: () => undefined,
    rewind: (_, length) => (length === 0 ? wllama.kvClear() : wllama.kvRemove(length, -1)),
  });
}
