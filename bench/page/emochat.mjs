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

  const loadedAtMs = performance.now();

  return {
    info: () => ai.info,
    /** @param {import('../engines.mjs').Request} request */
    complete: ({ system, text, maxTokens, adapter, schema }) =>
      completion(() => ai.chat(text, { system, maxTokens, temperature, adapter, schema, seed: 1 })),
    /** Its times count from the start of the page's load. @param {import('../engines.mjs').Request} request */
    async completeOnNewPage({ system, text, maxTokens }) {
      let firstTokenAtMs;
      const onText = () => void (firstTokenAtMs ??= performance.now());
      const { reply, usage } = await ai.chat(text, { system, maxTokens, temperature, onText });
      return { text: reply, ...usage, loadedAtMs, firstTokenAtMs };
    },
    async removeSavedKv() {
      const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
      for await (const folder of models.values()) {
        for (const name of await Array.fromAsync(folder.keys())) if (name.endsWith('.kv')) await folder.removeEntry(name);
      }
    },
    /** @param {{ text: string }} review */
    async emo({ text }) {
      const started = performance.now();
      const { label } = await ai.emo(text);
      return { label, ms: performance.now() - started };
    },
    /** @param {{ texts: string[] }} file */
    async emoFile({ texts }) {
      const started = performance.now();
      const emotions = await ai.emoBatch(texts);
      return { labels: emotions.map(({ label }) => label), ms: performance.now() - started };
    },
    /** @param {{ name: keyof typeof scenarios }} scenario */
    play: (scenario) => scenarios[scenario.name](ai, scenario),
  };
}
