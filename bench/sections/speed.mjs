// Prefill, decode and emo in the browser, and our share of what the cores can do.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { measureCoreLimits } from '../core-limits.mjs';
import { ableToRun, ENGINES } from '../engines.mjs';
import { climb, rateLines } from '../ladder.mjs';
import { PEER_MODELS } from '../paths.mjs';
import { figure, percent, printComparison, printTable, progress, threadCount, times } from '../report.mjs';
import { median } from '../sampling.mjs';

/**
 * @typedef {import('../ladder.mjs').SpeedLines} SpeedLines
 * @typedef {(name: string, line: import('../report.mjs').Line) => number} Medians
 */

/** The multiply-adds in the layers' matrices for one token. Attention's are left out. */
function multiplyAddsPerToken() {
  const config = JSON.parse(readFileSync(join(PEER_MODELS, 'smollm2/config.json'), 'utf8'));
  const width = config.hidden_size;
  const keyWidth = (width / config.num_attention_heads) * config.num_key_value_heads;
  return config.num_hidden_layers * width * (2 * width + 2 * keyWidth + 3 * config.intermediate_size);
}

/**
 * @param {import('../main.mjs').Plan} plan
 * @param {number} threads
 * @returns {Promise<{ medians: Medians, lines: SpeedLines, shares: string[][] }>}
 */
async function measure(plan, threads) {
  const options = { threads, contextTokens: plan.sizes.contextTokens };
  const starters = ableToRun(plan.engines, threads).map((engine) => () => startInBrowser(engine, options));
  return using(starters, async (engines) => {
    const lines = await climb(engines, plan, threads);
    printComparison(`In the browser, ${threadCount(threads)}`, engines, Object.values(lines));
    /** @type {Medians} */
    const medians = (name, line) => median(line.samples[engines.findIndex((engine) => engine.name === name)]);

    const limits = await measureCoreLimits(threads);
    const shares = [];
    for (const { name, call } of engines.filter(({ ours, generated }) => ours && !generated)) {
      const { simd, weightBytes } = await call('info');
      shares.push([
        `${name}, ${threadCount(threads)}`,
        simd,
        figure(limits[simd] / 1e9),
        percent((medians(name, lines.prefillLong) * multiplyAddsPerToken()) / limits[simd]),
        figure(limits.bytes / 1e9),
        percent((medians(name, lines.decodeShort) * weightBytes) / limits.bytes),
      ]);
    }
    return { medians, lines, shares };
  });
}

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const results = new Map();
  for (const threads of plan.threads) {
    progress(`speed: ${threadCount(threads)}`);
    results.set(threads, await measure(plan, threads));
  }
  const header = ['', 'instructions', 'peak, GMAC/s', 'long prefill uses', 'memory, GB/s', 'short decode uses'];
  printTable(
    "Our share of the cores' limits",
    header,
    [...results.values()].flatMap(({ shares }) => shares),
  );

  const single = results.get(1);
  if (!single || !plan.engines.includes(ENGINES.candle)) return;
  const shown = rateLines(single.lines);
  const ours = plan.engines.filter((engine) => engine.ours && !engine.generated);
  const rows = ours.map(({ name }) => [
    name,
    ...shown.map((line) => times(single.medians(name, line) / single.medians(ENGINES.candle.name, line))),
  ]);
  printTable('Against candle, 1 thread', ['', ...shown.map(({ label }) => label)], rows);
}
