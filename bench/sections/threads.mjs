// What more threads gain. The thread counts take turns, since a shared machine drifts between two speed tables.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { climb, rateLines } from '../ladder.mjs';
import { printTable, threadCount, times } from '../report.mjs';
import { median } from '../sampling.mjs';

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const counts = [Math.min(...plan.threads), Math.max(...plan.threads)];
  if (counts[0] === counts[1]) return;
  const rows = [];
  let labels = [];
  for (const engine of plan.engines.filter(({ ours, generated }) => ours && !generated)) {
    const starters = counts.map((threads) => () => startInBrowser(engine, { threads, contextTokens: plan.sizes.contextTokens }));
    const lines = rateLines(await using(starters, (pair) => climb(pair, plan, counts[0])));
    labels = lines.map(({ label }) => label);
    rows.push([engine.name, ...lines.map(({ samples: [fewer, more] }) => times(median(more) / median(fewer)))]);
  }
  if (rows.length > 0) printTable(`${threadCount(counts[1])} against ${counts[0]}`, ['', ...labels], rows);
}
