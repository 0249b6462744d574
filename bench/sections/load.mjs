// A returning visitor: the model is in the browser's storage, and a new tab labels one review.
import { inNewTab, openSite } from '../browser.mjs';
import { label, using } from '../calls.mjs';
import { ableToRun, contenders } from '../engines.mjs';
import { review } from '../workload.mjs';

/**
 * @typedef {import('../engines.mjs').Engine} Engine
 * @typedef {import('../browser.mjs').Site} Site
 */

/** wllama allocates its whole context at load, so peers get a small one. Ours keeps its default. */
const PEER_CONTEXT_TOKENS = 256;

/** Stores the model, and gives the runtime's size. @type {(site: Site, engine: Engine) => Promise<number>} */
async function visitFirst(site, engine) {
  await inNewTab(site, engine, async (tab) => {
    // Threads make a runtime larger, so its size is taken with them.
    await tab.load(engine, { threads: Math.min(2, engine.maxThreads ?? 2), contextTokens: 512 });
    await tab.close();
  });
  return site.requestedRuntimeBytes();
}

/** @type {(site: Site, engine: Engine, threads: number) => Promise<{ ms: number, bytes: number }>} */
function visitAgain(site, engine, threads) {
  const downloads = site.modelRequests();
  return inNewTab(site, engine, async (tab) => {
    const peakBytes = await site.watchMemory();
    const loadMs = await tab.load(engine, { threads, contextTokens: engine.ours ? undefined : PEER_CONTEXT_TOKENS });
    // Peers get no examples before the review, as if they could restore a prompt's KV in no time.
    const answer = await label({ ...engine, call: tab.call }, review(0, { examples: false }));
    const bytes = await peakBytes();
    await tab.close();
    if (site.modelRequests() > downloads) throw new Error(`${engine.name} downloaded its model again.`);
    return { ms: loadMs + answer.ms, bytes };
  });
}

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  for (const model of plan.models) {
    for (const engine of contenders(plan, model).filter(({ cannot, headless }) => !cannot && !headless)) {
      await using([openSite], async ([site]) => {
        const runtimeBytes = await visitFirst(site, engine);
        for (const threads of plan.threads.filter((count) => ableToRun([engine], count).length > 0)) {
          const { ms, bytes } = await visitAgain(site, engine, threads);
          const figures = {
            'cached load to first answer, ms': ms,
            'peak memory, MB': bytes / 1e6,
            'runtime, kB gzipped': runtimeBytes / 1e3,
          };
          for (const [line, value] of Object.entries(figures)) {
            plan.record({ table: 'Loading', model, threads }, engine, { line, value, better: 'lower' });
          }
        }
      });
    }
  }
}
