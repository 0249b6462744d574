// A returning visitor: the model is in the browser's storage, and a new tab labels one review.
import { inNewTab, visitedSite } from '../browser.mjs';
import { label } from '../calls.mjs';
import { ableToRun } from '../engines.mjs';
import { printComparison, progress, threadCount } from '../report.mjs';
import { takeTurns } from '../sampling.mjs';
import { review } from '../workload.mjs';

/** wllama allocates its whole context at load, so peers get a small one. Ours keeps its default. */
const PEER_CONTEXT_TOKENS = 256;

/** @type {(engine: import('../engines.mjs').Engine, threads: number) => Promise<{ ms: number, bytes: number }>} */
async function visitAgain(engine, threads) {
  const site = await visitedSite(engine);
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
  for (const threads of plan.threads) {
    const engines = ableToRun(plan.engines, threads);
    const sites = await Promise.all(engines.map(visitedSite));
    progress(`load: ${threadCount(threads)}`);
    const visits = await takeTurns(engines, plan.allow(3, 10), (engine) => visitAgain(engine, threads));
    const lines = [
      { label: 'cached load to first answer, ms', samples: visits.map((own) => own.map(({ ms }) => ms)) },
      { label: 'peak memory, MB', samples: visits.map((own) => own.map(({ bytes }) => bytes / 1e6)) },
      { label: 'runtime, kB gzipped', samples: sites.map(({ runtimeBytes }) => [runtimeBytes / 1e3]) },
    ];
    const title = `Loading, ${threadCount(threads)}`;
    printComparison(
      title,
      engines,
      lines.map((line) => ({ ...line, lowerIsBetter: true })),
    );
  }
}
