// Prefill, decode and emo in the browser, and our share of what the cores can do.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { measureCoreLimits } from '../core-limits.mjs';
import { ableToRun, contenders } from '../engines.mjs';
import { climb } from '../ladder.mjs';
import { floatFile, readJson } from '../models.mjs';
import { progress, threadCount } from '../report.mjs';

/**
 * @typedef {import('../main.mjs').Plan} Plan
 * @typedef {{ model: import('../models.mjs').Model, threads: number }} Setting
 */

/** The multiply-adds in the layers' matrices for one token, without attention's. @param {Setting['model']} model */
function multiplyAddsPerToken(model) {
  const config = readJson(floatFile(model, 'config.json'));
  const width = config.hidden_size;
  const keyWidth = (width / config.num_attention_heads) * config.num_key_value_heads;
  return config.num_hidden_layers * width * (2 * width + 2 * keyWidth + 3 * config.intermediate_size);
}

/** @type {(plan: Plan, setting: Setting, medians: Awaited<ReturnType<typeof climb>>) => Promise<void>} */
async function recordShares({ record }, setting, { prefill512, decode128 }) {
  const ours = [...prefill512.keys()].filter((engine) => engine.ours && !engine.otherModel && decode128.has(engine));
  if (ours.length === 0) return;
  const limits = await measureCoreLimits(setting.threads);
  for (const engine of ours) {
    const { simd, weightBytes } = await engine.call('info');
    const shares = {
      'peak, GMAC/s': limits[simd] / 1e9,
      'long prefill uses, %': (100 * prefill512.get(engine) * multiplyAddsPerToken(setting.model)) / limits[simd],
      'memory, GB/s': limits.bytes / 1e9,
      'short decode uses, %': (100 * decode128.get(engine) * weightBytes) / limits.bytes,
    };
    const place = { table: "Share of the cores' limits", ...setting };
    for (const [line, value] of Object.entries(shares)) record(place, engine, { line, value });
  }
}

/** @type {(plan: Plan, setting: Setting) => Promise<void>} */
async function measure(plan, setting) {
  const { model, threads } = setting;
  progress(`speed: ${model.name}, ${threadCount(threads)}`);
  const place = { table: 'Speed', ...setting };
  const chosen = contenders(plan, model);
  const options = { threads, contextTokens: plan.sizes.contextTokens };
  const starters = ableToRun(chosen, threads).map((engine) => () => startInBrowser(engine, options));
  await using(starters, async (engines) => {
    const medians = await climb(engines, plan, setting, (engine, figure) => plan.record(place, engine, figure));
    if (plan.lines.includes('limits')) await recordShares(plan, setting, medians);
  });
  for (const engine of chosen.filter((each) => ableToRun([each], threads).length === 0)) {
    plan.record(place, engine, { line: 'cannot run, as', note: engine.cannot ?? 'it has no threads in wasm' });
  }
}

/** @param {Plan} plan */
export async function run(plan) {
  for (const model of plan.models) for (const threads of plan.threads) await measure(plan, { model, threads });
}
