// emo-mini beside a dedicated sentiment model, on one text and on a file, and one text on Granite.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startInBrowser } from '../browser.mjs';
import { timeLabel, using } from '../calls.mjs';
import { DISTILBERT, emochat } from '../engines.mjs';
import { MODELS, PEER_MODELS, ROOT } from '../paths.mjs';
import { figure, printTable, progress, summary, threadCount, times } from '../report.mjs';
import { median, takeTurns } from '../sampling.mjs';
import { review, REVIEW_TOKENS } from '../workload.mjs';

/**
 * @typedef {import('../engines.mjs').Running} Running
 * @typedef {{ text: string, label: string }} Row
 */

const RUNS = 3;
/** One run of "one text" is the median of this many. */
const SINGLE_TEXTS = 8;
const FILE_REVIEWS = 240;
/** How many of the data's rows make each review, in turn. */
const ROWS_IN_REVIEW = [1, 2, 1, 3, 1, 2, 1, 5];
/** An engine that labels fewer of a file's rows as they are marked is not doing the work. */
const LEAST_ACCURACY = 0.7;
/** The peer tries each batch size on this many texts. */
const TRIAL_TEXTS = 32;
const BATCH_SIZES = [1, 2, 4, 8, 16, 32];

const ON_FILES = [emochat('emo-mini', 'emo-mini'), emochat('emo-mini simd128', 'emo-mini', { simd: 'simd128' }), DISTILBERT];
const GRANITE = emochat('Granite fast', 'granite-4.0-350m-fast');

/** @param {import('../engines.mjs').Engine} engine */
function megabytes({ page: { model } }) {
  const folder = model ? join(MODELS, model) : join(PEER_MODELS, 'distilbert');
  return figure(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / 1e6);
}

/** Reviews of one to five remarks that agree, each remark used once. @returns {Row[]} */
function readReviews() {
  const lines = readFileSync(join(ROOT, 'data/sentiment-en.tsv'), 'utf8').trim().split('\n');
  const sides = ['positive', 'negative'].map((label) => ({
    label,
    remarks: lines.map((line) => line.split('\t')).flatMap(([, own, text]) => (own === label ? [text] : [])),
  }));
  return Array.from({ length: FILE_REVIEWS }, (_, index) => {
    const { label, remarks } = sides[Math.floor(index / ROWS_IN_REVIEW.length) % sides.length];
    return { label, text: remarks.splice(0, ROWS_IN_REVIEW[index % ROWS_IN_REVIEW.length]).join(' ') };
  });
}

/** Gives the milliseconds for each text. @type {(engine: Running, rows: Row[], batchSize?: number) => Promise<number>} */
async function timeFile(engine, rows, batchSize) {
  const { labels, ms } = await engine.call('emoFile', { texts: rows.map(({ text }) => text), batchSize });
  const right = rows.filter(({ label }, index) => labels[index] === label).length;
  if (right < LEAST_ACCURACY * rows.length) throw new Error(`${engine.name} got ${right} of ${rows.length} labels right.`);
  return ms / rows.length;
}

/** @param {Running} engine */
async function timeSingles(engine) {
  const samples = [];
  for (let index = 0; index < SINGLE_TEXTS; index++) samples.push(await timeLabel(engine, review(index)));
  return median(samples);
}

/**
 * The trial's texts are neighbours in length, as those of a batch are in the sorted file.
 * @type {(peer: Running, rows: Row[]) => Promise<number>}
 */
async function bestBatchSize(peer, rows) {
  const first = (rows.length - TRIAL_TEXTS) / 2;
  const trial = rows.toSorted((a, b) => a.text.length - b.text.length).slice(first, first + TRIAL_TEXTS);
  const texts = trial.map(({ text }) => text);
  const time = async (/** @type {number} */ batchSize) => (await peer.call('emoFile', { texts, batchSize })).ms;
  const fastest = (await takeTurns(BATCH_SIZES, { most: 2, seconds: Infinity }, time)).map((own) => Math.min(...own));
  progress(`${peer.name} took ${fastest.map(figure).join(', ')} ms in batches of ${BATCH_SIZES.join(', ')}`);
  return BATCH_SIZES[fastest.indexOf(Math.min(...fastest))];
}

/** @type {(engines: Running[], rows: Row[], runs: import('../sampling.mjs').Allowance, on: string) => Promise<string[][]>} */
async function measure(engines, rows, runs, on) {
  const [onFiles, [peer, granite]] = [engines.slice(0, -1), engines.slice(-2)];
  // The browser optimises the code meanwhile.
  for (const engine of engines) await timeSingles(engine);
  for (const engine of onFiles) await timeFile(engine, rows.slice(0, TRIAL_TEXTS), 8);

  const singles = await takeTurns(engines, runs, timeSingles);
  const batchSize = await bestBatchSize(peer, rows);
  const files = await takeTurns(onFiles, runs, (engine) => timeFile(engine, rows, batchSize));
  const texts = Array.from({ length: SINGLE_TEXTS }, (_, index) => review(index).text);
  const [batches] = await takeTurns([granite], runs, (engine) => engine.call('play', { name: 'batch', texts }));
  const leads = files.slice(0, -1).map((own) => times(median(files.at(-1)) / median(own)));
  const gain = times(median(batches.map(({ singleMs, batchMs }) => singleMs / batchMs)));
  return [
    [`one text of ${REVIEW_TOKENS} tokens, ${on}, ms`, ...singles.map(summary)],
    [`the file, ${on}, ms a text`, ...files.map(summary), ''],
    [`the file against DistilBERT, ${on}`, ...leads, `batches of ${batchSize}`, ''],
    [`emoBatch of ${SINGLE_TEXTS} against single calls, ${on}`, ...onFiles.map(() => ''), gain],
  ];
}

/** @param {import('../main.mjs').Plan} plan */
export async function run({ threads: threadCounts, allow }) {
  const [contenders, reviews] = [[...ON_FILES, GRANITE], readReviews()];
  const rows = [['model files, MB', ...contenders.map(megabytes)]];
  for (const threads of threadCounts) {
    const starters = contenders.map((engine) => () => startInBrowser(engine, { threads }));
    rows.push(...(await using(starters, (engines) => measure(engines, reviews, allow(RUNS, Infinity), threadCount(threads)))));
  }
  const words = reviews.map(({ text }) => text.split(' ').length);
  const lengths = `${Math.min(...words)} to ${Math.max(...words)} words, median ${median(words)}`;
  const title = `Sentiment. The file has ${reviews.length} reviews of ${lengths}`;
  printTable(title, ['', ...contenders.map(({ name }) => name)], rows);
}
