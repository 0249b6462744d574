// The speed lines, ordered so that each engine computes one long context once and is timed on the way up.
import { availableParallelism } from 'node:os';
import { checkSense, timeCompletion, timeLabel } from './calls.mjs';
import { figure, progress, summary } from './report.mjs';
import { sideBySide, takeTurns } from './sampling.mjs';
import { longPrompt, review, storyPrompt } from './workload.mjs';

/**
 * @typedef {import('./engines.mjs').Running} Running
 * @typedef {import('./report.mjs').Line} Line
 * @typedef {'prefillShort' | 'prefillLong' | 'decodeShort' | 'decodeLong' | 'emo' | 'firstToken'} LineName
 * @typedef {Record<LineName, Line>} SpeedLines
 */

/** A short request, with the template's tokens after it. */
const SHORT = 24;

/**
 * @param {Running[]} engines
 * @param {import('./main.mjs').Plan} plan
 * @param {number} threads
 * @returns {Promise<SpeedLines>}
 */
export async function climb(engines, { sizes, allow, fillAll }, threads) {
  const lanes = Math.floor(availableParallelism() / threads);
  const fills = (/** @type {Running} */ engine) => fillAll || !engine.slow;
  const cached = sizes.shortContext - SHORT;
  const slowestFirst = engines.toReversed();
  const maxTokens = sizes.replyTokens;
  /** @type {(label: string, samples: number[][], more?: Partial<Line>) => Line} */
  const line = (label, samples, more) => {
    progress(`${label}: ${engines.map(({ name }, index) => `${name} ${summary(samples[index])}`).join(', ')}`);
    return { label, samples, ...more };
  };

  await sideBySide(slowestFirst, lanes, (engine) => timeLabel(engine, review(0)));
  const emoTimes = await takeTurns(engines, allow(7, 4), (engine, round) => timeLabel(engine, review(round + 1)));
  const emo = line('emo on a cached prefix, ms', emoTimes, { lowerIsBetter: true });

  await sideBySide(slowestFirst, lanes, async (engine) => {
    progress(`${engine.name} says ${JSON.stringify(await checkSense(engine, cached))}`);
  });
  const short = await takeTurns(engines, allow(5, 9), (engine, sample) => {
    const request = { ...storyPrompt({ cached, added: SHORT, sample }), maxTokens };
    return timeCompletion(engine, request, { context: sizes.shortContext, added: SHORT });
  });
  /** @type {(value: (sample: (typeof short)[0][0]) => number) => number[][]} */
  const fromShort = (value) => short.map((samples) => samples.map(value));
  const prefillShort = line(
    `prefill ${SHORT}, tok/s`,
    fromShort(({ firstTokenMs }) => (1000 * SHORT) / firstTokenMs),
  );
  const firstToken = line(
    'first token, ms',
    fromShort(({ firstTokenMs }) => firstTokenMs),
    { lowerIsBetter: true },
  );
  const decodeShort = line(
    `decode at ${sizes.shortContext}, tok/s`,
    fromShort(({ decodeRate }) => decodeRate),
  );

  /** Each engine's latest prompt, which its long context goes on from. */
  const latest = new Map();
  const added = sizes.longPrefill;
  const filled = engines.filter(fills);
  /** @type {(samples: number[][], otherwise: number[][]) => number[][]} */
  const forAll = (samples, otherwise) => engines.map((each, index) => samples[filled.indexOf(each)] ?? otherwise[index]);
  const longRates = await takeTurns(filled, allow(3, 40), async (engine, round) => {
    latest.set(engine, storyPrompt({ cached, added, sample: 5 + round }));
    const request = { ...latest.get(engine), maxTokens: 1 };
    return (1000 * added) / (await timeCompletion(engine, request, { context: cached + added, added })).firstTokenMs;
  });
  const prefillLong = line(`prefill ${added}, tok/s`, forAll(longRates, engines.map(() => [])));

  /** @type {(engine: Running, maxTokens: number) => ReturnType<typeof timeCompletion>} */
  const completeLong = (engine, maxTokens) => {
    const context = sizes.longContext;
    return timeCompletion(engine, { ...longPrompt(latest.get(engine), context), maxTokens, filler: true }, { context });
  };
  await sideBySide(filled.toReversed(), lanes, (engine) => completeLong(engine, 1));
  const decodeRates = await takeTurns(filled, allow(5, 4), async (engine) => {
    return (await completeLong(engine, maxTokens)).decodeRate;
  });
  const bound = engines.map((engine) => !fills(engine));
  const longDecodes = forAll(decodeRates, decodeShort.samples);
  const decodeLong = line(`decode at ${figure(sizes.longContext)}, tok/s`, longDecodes, { bound });

  return { prefillShort, prefillLong, decodeShort, decodeLong, emo, firstToken };
}

/**
 * The lines that are rates, for a table of ratios: their labels lose the unit.
 * @param {SpeedLines} lines
 * @returns {Line[]}
 */
export function rateLines({ prefillShort, prefillLong, decodeShort, decodeLong }) {
  return [prefillShort, prefillLong, decodeShort, decodeLong].map((line) => ({ ...line, label: line.label.replace(', tok/s', '') }));
}
