// What more threads gain. The thread counts take turns, since a shared machine drifts between two speed tables.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { ourContenders } from '../engines.mjs';
import { climb, lineLabels } from '../ladder.mjs';
import { threadCount } from '../report.mjs';

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const counts = [Math.min(...plan.threads), Math.max(...plan.threads)];
  if (counts[0] === counts[1]) return;
  const table = `${threadCount(counts[1])} against ${counts[0]}`;
  const lines = plan.lines.filter((name) => /^(prefill|decode)/.test(name));
  const { contextTokens } = plan.sizes;
  for (const model of plan.models) {
    for (const engine of ourContenders(plan, model)) {
      const starters = counts.map((threads) => () => startInBrowser(engine, { threads, contextTokens }));
      const medians = await using(starters, (pair) => climb(pair, { ...plan, lines }, { model, threads: counts[0] }));
      for (const name of lines) {
        const [fewer, more] = medians[name].values();
        const line = lineLabels(plan.sizes)[name].replace(', tok/s', '');
        plan.record({ table, model }, engine, { line, value: more / fewer });
      }
    }
  }
}
