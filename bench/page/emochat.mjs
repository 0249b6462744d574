import { load } from '/pkg/index.js';
import { completion } from './completion.mjs';
import * as scenarios from './scenarios.mjs';

/**
 * @param {{ model: string, threads: number, contextTokens?: number, temperature?: number, settings: object }} options
 */
export async function open({ model, threads, contextTokens, temperature = 0, settings }) {
  const ai = await load({ model: `/models/${model}/`, threads, contextTokens, fallback: false, ...settings });
  if (ai.info.threads !== threads)
    throw new Error(`emochat did not start ${threads} threads: ${ai.info.threadsReason}`);

  return {
    info: () => ai.info,
    /** @param {import('../engines.mjs').Request} request */
    complete: ({ system, text, maxTokens, adapter, schema }) =>
      completion(() => ai.chat(text, { system, maxTokens, temperature, adapter, schema, seed: 1 })),
    /** @param {{ text: string }} review */
    async emo({ text }) {
      const started = performance.now();
      const { label } = await ai.emo(text);
      return { label, ms: performance.now() - started };
    },
    /** @param {{ name: keyof typeof scenarios }} scenario */
    play: (scenario) => scenarios[scenario.name](ai, scenario),
  };
}
