// The speed lines, ordered so that each engine computes one long context once and is timed on the way up.
import { availableParallelism } from 'node:os';
import { checkSense, timeCompletion, timeLabel } from './calls.mjs';
import { warnIfBusy } from './quiet.mjs';
import { figure, progress } from './report.mjs';
import { median, sideBySide, takeTurns } from './sampling.mjs';
import { factPrompt, longPrompt, review, storyPrompt } from './workload.mjs';

/**
 * @typedef {import('./engines.mjs').Running} Running
 * @typedef {(engine: Running, figure: import('./results.mjs').Figure) => void} OnFigure
 */

/** A short request, with the template's tokens after it. */
const SHORT = 24;

/**
 * One run of the chosen lines. Gives, by the lines' names in `--lines`, the median of each engine that was measured.
 * @param {Running[]} engines
 * @param {import('./main.mjs').Plan} plan
 * @param {{ model: import('./models.mjs').Model, threads: number }} setting
 * @param {OnFigure} [onFigure]
 */
export async function climb(engines, { lines, sizes, allow, fillAll }, { model, threads }, onFigure = () => {}) {
  const lanes = Math.floor(availableParallelism() / threads);
  const cached = sizes.shortContext - SHORT;
  const labels = lineLabels(sizes);
  /** @type {Record<string, Map<Running, number>>} */
  const medians = Object.fromEntries(Object.keys(labels).map((name) => [name, new Map()]));
  /** @type {(name: string, timed: Running[], samples: number[][], better?: 'higher' | 'lower') => void} */
  const note = (name, timed, samples, better = 'higher') => {
    if (!lines.includes(name)) return;
    timed.forEach((engine, index) => medians[name].set(engine, median(samples[index])));
    for (const [engine, value] of medians[name]) onFigure(engine, { line: labels[name], value, better });
  };

  if (lines.includes('emo')) {
    const labellers = engines.filter(({ headless }) => !headless);
    await sideBySide(labellers.toReversed(), lanes, (engine) => timeLabel(engine, review(0)));
    const times = await takeTurns(labellers, allow(5, 2), (engine, round) => timeLabel(engine, review(round + 1)));
    note('emo', labellers, times, 'lower');
  }
  if (!lines.some((name) => /^(prefill|decode)/.test(name))) return medians;

  await sideBySide(engines.toReversed(), lanes, async (engine) => {
    progress(`${engine.name} says ${JSON.stringify(await checkSense(engine, model, cached))}`);
  });
  /** Each engine's latest prompt, which its long context goes on from. */
  const latest = new Map(engines.map((engine) => [engine, factPrompt(model, cached)]));
  /** @type {(engine: Running, added: number, sample: number, maxTokens: number) => ReturnType<typeof timeCompletion>} */
  const completeStory = (engine, added, sample, maxTokens) => {
    latest.set(engine, storyPrompt(model, { cached, added, sample }));
    const request = { ...latest.get(engine), maxTokens, adapter: false };
    return timeCompletion(engine, request, { context: cached + added, added });
  };

  if (lines.includes('prefill24') || lines.includes('decode128')) {
    const short = await takeTurns(engines, allow(5, 5), (engine, round) => {
      return completeStory(engine, SHORT, round, sizes.replyTokens);
    });
    note('prefill24', engines, short.map((own) => own.map(({ firstTokenMs }) => (1000 * SHORT) / firstTokenMs)));
    note('decode128', engines, short.map((own) => own.map(({ decodeRate }) => decodeRate)));
  }

  const filled = engines.filter(({ slow }) => fillAll || !slow);
  if (lines.includes('prefill512')) {
    const rates = await takeTurns(filled, allow(2, 10), async (engine, round) => {
      return (1000 * sizes.longPrefill) / (await completeStory(engine, sizes.longPrefill, 5 + round, 1)).firstTokenMs;
    });
    note('prefill512', filled, rates);
  }

  if (lines.includes('decode2048')) {
    const context = sizes.longContext;
    /** @type {(engine: Running, maxTokens: number) => ReturnType<typeof timeCompletion>} */
    const completeLong = (engine, maxTokens) => {
      const request = { ...longPrompt(model, latest.get(engine), context), maxTokens, filler: true, adapter: false };
      return timeCompletion(engine, request, { context });
    };
    await sideBySide(filled.toReversed(), lanes, (engine) => completeLong(engine, 1));
    const rates = await takeTurns(filled, allow(5, 3), async (engine) => {
      return (await completeLong(engine, sizes.replyTokens)).decodeRate;
    });
    note('decode2048', filled, rates);
    for (const [engine, short] of medians.decode128) {
      const long = medians.decode2048.get(engine);
      if (long) onFigure(engine, { line: `decode at ${figure(context)} against ${sizes.shortContext}`, value: long / short });
      else onFigure(engine, { line: labels.decode2048, value: short, better: 'higher', bound: true });
    }
  }
  await warnIfBusy();
  return medians;
}

/** @param {import('./main.mjs').Plan['sizes']} sizes */
export function lineLabels(sizes) {
  return {
    prefill24: `prefill ${SHORT}, tok/s`,
    prefill512: `prefill ${sizes.longPrefill}, tok/s`,
    decode128: `decode at ${sizes.shortContext}, tok/s`,
    decode2048: `decode at ${sizes.longContext.toLocaleString('en')}, tok/s`,
    emo: 'emo on a cached prefix, ms',
  };
}
