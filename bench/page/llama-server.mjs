/**
 * Completion through llama.cpp's server, which wllama 3 embeds. It finds the cached prefix by itself.
 * @param {(request: object) => Promise<any>} createCompletion
 * @returns {import('../engines.mjs').Completer}
 */
export function llamaServer(createCompletion) {
  return {
    async complete({ prefix, rest, maxTokens }) {
      const started = performance.now();
      const { choices, timings } = await createCompletion({
        prompt: prefix + rest,
        max_tokens: maxTokens,
        temperature: 0,
        top_k: 1,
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
