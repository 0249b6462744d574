import { Wllama } from '/peers/@wllama/wllama/esm/index.min.js';

/** @param {{ model: string, threads: number, contextTokens: number, settings: object }} options */
export async function open({ model, threads, contextTokens, settings }) {
  const wllama = new Wllama({ default: '/peers/@wllama/wllama/esm/wasm/wllama.wasm' }, { suppressNativeLog: true });
  // Its fallback build comes from a CDN, and is slower.
  wllama.setCompat(null);
  const url = new URL(model, location.href).href;
  await wllama.loadModelFromUrl(url, {
    n_threads: threads,
    n_ctx: contextTokens,
    n_gpu_layers: 0,
    n_parallel: 1,
    warmup: false,
    ...settings,
  });
  if (wllama.getNumThreads() !== threads) throw new Error(`wllama did not start ${threads} threads.`);

  // It embeds llama.cpp's server, which finds the cached prefix by itself.
  return {
    async complete({ prefix, rest, maxTokens }) {
      const started = performance.now();
      const { choices, timings } = await wllama.createCompletion({
        prompt: prefix + rest,
        max_tokens: maxTokens,
        temperature: 0,
        top_k: 1,
        ignore_eos: true,
        cache_prompt: true,
      });
      return {
        text: choices[0].text,
        promptTokens: timings.cache_n + timings.prompt_n,
        cachedTokens: timings.cache_n,
        completionTokens: timings.predicted_n,
        // Its decode clock runs from the first token to the last.
        firstTokenMs: performance.now() - started - timings.predicted_ms,
        decodeMs: timings.predicted_ms,
      };
    },
  };
}
