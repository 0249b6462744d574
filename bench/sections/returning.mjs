// A returning visitor: the model is in the browser's storage, and a new tab replies under a long system prompt.
import { openSite } from '../browser.mjs';
import { using } from '../calls.mjs';
import { ENGINES } from '../engines.mjs';
import { GRANITE } from '../models.mjs';

const TOPICS = ['bicycles', 'helmets', 'locks', 'lights', 'tyres', 'saddles', 'pumps', 'bells', 'racks', 'gloves', 'bottles'];
/** About 400 tokens. */
const SYSTEM = [
  'You are the assistant of a cycle shop. Be friendly and brief.',
  ...TOPICS.map(
    (topic, index) =>
      `Our ${topic} are on shelf ${index + 1}, and we deliver them within ${index + 2} days. Customers may return unused ${topic} for a full refund if they still have the receipt.`,
  ),
].join('\n');
const REQUEST = { system: SYSTEM, text: 'Hi, I love my new bike!', maxTokens: 12 };

/** @type {(site: import('../browser.mjs').Site, engine: import('../engines.mjs').Engine) => Promise<any>} */
async function visit(site, engine) {
  const tab = await site.openTab();
  try {
    await tab.load(engine, { threads: 1 });
    return await tab.call('completeOnNewPage', REQUEST);
  } finally {
    await tab.close();
  }
}

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const place = { table: 'A returning visitor', model: GRANITE, threads: 1 };
  const engines = ['emochat', 'simd128'].filter((name) => plan.engines.includes(name)).map((name) => ENGINES[name].on(GRANITE, 'fast'));
  await using([openSite], async ([site]) => {
    for (const engine of engines) {
      // This stores the model and lets the browser compile the build. It also removes the last build's KV file.
      const first = await site.openTab();
      await first.load(engine, { threads: 1 });
      await first.call('removeSavedKv');
      await first.close();

      const [computed, saved] = [await visit(site, engine), await visit(site, engine)];
      if (saved.text !== computed.text) throw new Error(`${engine.name} replied "${computed.text}", and then "${saved.text}".`);
      if (computed.cachedTokens > 0 || saved.cachedTokens === 0)
        throw new Error(`${engine.name} found ${computed.cachedTokens} tokens without the saved KV, and ${saved.cachedTokens} with it.`);
      const figures = {
        'system prompt, tokens': saved.cachedTokens,
        'model loaded, ms': saved.loadedAtMs,
        'first token without saved KV, ms': computed.firstTokenAtMs,
        'with it, ms': saved.firstTokenAtMs,
        'with against without': saved.firstTokenAtMs / computed.firstTokenAtMs,
      };
      for (const [line, value] of Object.entries(figures)) plan.record(place, engine, { line, value });
    }
  });
}
