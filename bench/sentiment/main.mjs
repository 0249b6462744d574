/** Prints the accuracy table of the README beside it: `node bench/sentiment/main.mjs DATA_FOLDER MODEL... [--also FILE]`. */
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT } from '../paths.mjs';
import { percent, printTable, progress } from '../report.mjs';
import { onRows } from './command.mjs';
import { amidFacts, balanced, readTable, THREE, TWO } from './rows.mjs';

const SEVEN = ['joy', 'anger', 'sadness', 'fear', 'disgust', 'surprise', 'neutral'];

const { values: flags, positionals } = parseArgs({
  options: {
    threads: { type: 'string' },
    only: { type: 'string', default: '' },
    also: { type: 'string', multiple: true, default: [] },
  },
  allowPositionals: true,
});
const [folder, ...models] = positionals;
const published = (name) => readTable(join(folder, `${name}.tsv`));
const own = (name) => readTable(join(ROOT, 'bench/sentiment', `${name}.tsv`));
const byEmotion = (rows) => rows.map(({ emotion, text }) => ({ label: emotion, text }));
const inLanguage = (wanted) => published('brighter_dev').filter(({ language }) => language === wanted);

/** An emotion set's neutral is no emotion, which may well be an opinion, so those rows are left out. */
const withSide = (rows) => rows.filter(({ label }) => TWO.includes(label));
const byStars = (rows) =>
  rows.filter(({ stars }) => Number(stars) !== 3).map(({ stars, text }) => ({ label: stars > 3 ? 'positive' : 'negative', text }));
const facts = own('no-feeling').filter(({ text }) => /^[ -~]{30,}\.$/.test(text));
const REVIEWS = [
  ['SST-2 dev', published('sst2_dev'), Infinity],
  ['cr', published('cr'), 500],
  ['waimai', published('waimai').filter((_, index) => index % 2 === 1), 400],
];

/** A name, the labels offered, the rows, and the most of each label to take. */
const SETS = [
  ...REVIEWS.map(([name, ...rest]) => [`${name}, three labels`, THREE, ...rest]),
  ...REVIEWS.map(([name, ...rest]) => [`${name}, two labels`, TWO, ...rest]),
  ['DynaSent dev', THREE, published('dynasent_dev'), Infinity],
  ['weibo_dev', THREE, withSide(published('weibo_dev')), 150],
  ['weibo_dev with its neutral rows', THREE, published('weibo_dev'), 150],
  ['asap_zh', THREE, byStars(published('asap_zh')), 75],
  ['cr amid facts', THREE, amidFacts([...balanced(published('cr'), TWO, 30), ...facts.slice(0, 15)], facts), Infinity],
  ...['de', 'es', 'pt'].map((code) => [`BRIGHTER dev, ${code}`, THREE, withSide(inLanguage(code)), Infinity]),
  ...['french', 'traditional-chinese', 'no-feeling'].map((name) => [name, THREE, own(name), Infinity]),
  ['GoEmotions dev, emotions', SEVEN, byEmotion(published('goemotions_dev')), 55],
  ['diary', SEVEN, own('diary'), Infinity],
  ...flags.also.map((path) => [basename(path), THREE, readTable(path), Infinity]),
].filter(([name]) => new RegExp(flags.only).test(name));

/** @param {number[][]} confusion */
function macroF1(confusion) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const f1 = (row, label) => (2 * row[label]) / (sum(row) + sum(confusion.map((other) => other[label])));
  return sum(confusion.map(f1)) / confusion.length;
}

/** @type {(model: string, labels: string[], rows: import('./rows.mjs').Row[]) => string} */
function cell(model, labels, rows) {
  const [scores] = onRows(['eval', '--labels', labels.join()], { model, threads: flags.threads }, rows);
  if (scores.rows !== rows.length) throw new Error(`${model} scored ${scores.rows} of ${rows.length} rows.`);
  const figure = labels === SEVEN ? `F1 ${macroF1(scores.confusion).toFixed(2)}` : percent(scores.balanced_accuracy);
  return `${figure} / ${scores.calibration_error.toFixed(3)}`;
}

const table = SETS.map(([name, labels, all, most]) => {
  const rows = balanced(all, labels, most);
  const line = [name, String(rows.length), ...models.map((model) => cell(model, labels, rows))];
  progress(line.join(', '));
  return line;
});
printTable('Balanced accuracy or macro-F1 / calibration error', ['', 'rows', ...models.map((model) => basename(model))], table);
