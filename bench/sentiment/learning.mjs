/**
 * Prints what `learn` does to rows that it was not given, for the table of the README beside it:
 * `node bench/sentiment/learning.mjs DATA_FOLDER MODEL... [--draws N] [--only RE]`.
 */
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { percent, printTable, progress } from '../report.mjs';
import { onRows } from './command.mjs';
import { balanced, readTable, THREE } from './rows.mjs';

const SIZES = [3, 10, 30, 100];
/** A stack of classifiers would combine a longer text's passages in another way than each does alone. */
const ONE_PASSAGE_BYTES = 320;
/** As many classifiers of three labels as one file may hold. */
const STACKED = 42;
const INTENT_ROWS = 10;

const { values: flags, positionals } = parseArgs({
  options: { threads: { type: 'string' }, draws: { type: 'string', default: '10' }, only: { type: 'string', default: '' } },
  allowPositionals: true,
});
const [folder, ...models] = positionals;
const published = (name) => readTable(join(folder, `${name}.tsv`));
const scratch = mkdtempSync(join(tmpdir(), 'emochat-learning-'));
const file = join(scratch, 'classifier.json');

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const likeliest = (scores, prefix = '') => THREE.reduce((best, next) => (scores[prefix + next] > scores[prefix + best] ? next : best));
const scoresOf = (engine, rows, args = []) => onRows(['emo', ...args, '--file'], engine, rows).map(({ scores }) => scores);

function shuffled(rows, seed) {
  const rank = ({ text }) => createHash('sha256').update(`${seed} ${text}`).digest().readUIntBE(0, 6);
  return rows.toSorted((a, b) => rank(a) - rank(b));
}

function balancedAccuracy(rows, given) {
  const share = (label) => mean(rows.flatMap((row, at) => (row.label === label ? [Number(given[at] === label)] : [])));
  return mean([...new Set(rows.map(({ label }) => label))].map(share));
}

function learn(engine, rows, args = []) {
  onRows(['learn', '--out', file, ...args], engine, rows);
  return JSON.parse(readFileSync(file, 'utf8'));
}

/** Each classifier's labels for the rows. Classifiers that read the same states are stacked into one, which reads them once. */
function labelsBy(engine, classifiers, rows) {
  const given = new Map();
  const kindOf = ({ frame, adapted, refines }) => JSON.stringify([frame, adapted, refines?.ngram_scale]);
  for (const kind of new Set(classifiers.map(kindOf))) {
    const alike = classifiers.filter((own) => kindOf(own) === kind);
    for (let first = 0; first < alike.length; first += STACKED) {
      const stack = alike.slice(first, first + STACKED);
      const [{ refines }] = stack;
      const labels = stack.flatMap((own, at) => own.labels.map((label) => `${at} ${label}`));
      const [weights, biases] = ['weights', 'biases'].map((key) => stack.flatMap((own) => own[key]));
      const columns = refines && { ...refines, ngram_columns: stack.flatMap((own) => own.refines.ngram_columns) };
      writeFileSync(file, JSON.stringify({ ...stack[0], labels, weights, biases, refines: columns }));
      const scores = scoresOf(engine, rows, ['--classifier', file]);
      stack.forEach((own, at) => given.set(own, scores.map((row) => likeliest(row, `${at} `))));
    }
  }
  return classifiers.map((own) => given.get(own));
}

/** Half of the rows are there to be corrected or checked, and the change is measured on the other half. */
function correctionLines(engine, name, all) {
  const rows = shuffled(all.filter(({ text }) => Buffer.byteLength(text) <= ONE_PASSAGE_BYTES), 'halves');
  const [before, half] = [scoresOf(engine, rows).map((scores) => likeliest(scores)), rows.length >> 1];
  const [offered, others] = [rows.slice(0, half), rows.slice(half)];
  const pools = { corrections: offered.filter(({ label }, at) => label !== before[at]), 'checked rows': offered };
  const runs = Object.entries(pools).flatMap(([kind, pool]) =>
    SIZES.filter((size) => size <= pool.length).flatMap((size) =>
      Array.from({ length: Number(flags.draws) }, (_, draw) => ({
        key: `${kind} ${size}`,
        classifier: learn(engine, shuffled(pool, draw).slice(0, size), ['--labels', THREE.join()]),
      })),
    ),
  );
  const base = balancedAccuracy(others, before.slice(half));
  const after = labelsBy(engine, runs.map(({ classifier }) => classifier), others);
  const cell = (key) => {
    const changes = after.filter((_, at) => runs[at].key === key).map((given) => 100 * (balancedAccuracy(others, given) - base));
    return changes.length > 0 ? `${mean(changes).toFixed(1)} (${Math.min(...changes).toFixed(1)})` : '';
  };
  return Object.keys(pools).map((kind) => [basename(engine.model), name, kind, percent(base), ...SIZES.map((size) => cell(`${kind} ${size}`))]);
}

function intentLine(engine) {
  const [train, test] = [published('banking77_train'), published('banking77_test')];
  const labels = [...new Set(train.map(({ label }) => label))];
  learn(engine, balanced(train, labels, INTENT_ROWS));
  const [scores] = onRows(['eval', '--classifier', file], engine, balanced(test, labels, INTENT_ROWS));
  return [basename(engine.model), String(scores.rows), percent(scores.balanced_accuracy)];
}

const SETS = { dynasent_dev: Infinity, weibo_dev: 200, cr: 500 };
const isWanted = (name) => new RegExp(flags.only).test(name);
const engines = models.map((model) => ({ model, threads: flags.threads }));
try {
  const lines = engines.flatMap((engine) =>
    Object.entries(SETS).filter(([name]) => isWanted(name)).flatMap(([name, most]) => {
      progress(`${engine.model}: ${name}`);
      return correctionLines(engine, name, balanced(published(name), THREE, most));
    }),
  );
  printTable('The mean (and worst) change in balanced accuracy, in points', ['model', 'set', 'from', 'before', ...SIZES.map(String)], lines);
  if (isWanted('banking77'))
    printTable(`BANKING77, from ${INTENT_ROWS} rows of each intent`, ['model', 'rows', 'right'], engines.map(intentLine));
} finally {
  rmSync(scratch, { recursive: true });
}
