/** Prints the accuracy table of the README beside it: `node bench/aspects/main.mjs DATA_FOLDER MODEL [--only SET]`. */
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { percent, printTable, progress } from '../report.mjs';
import { onRows } from '../sentiment/command.mjs';
import { sets } from './sets.mjs';

const BINS = 10;

const { values: flags, positionals } = parseArgs({
  options: { threads: { type: 'string' }, only: { type: 'string', default: '' } },
  allowPositionals: true,
});
const [folder, model] = positionals;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A text that both praises and blames an aspect has one pair for it, and either label is right. */
function judge({ text, marks }, { aspect, label, confidence, quote }) {
  assert.ok(quote && text.includes(quote), `"${quote}" does not stand in "${text}"`);
  const own = marks.filter((mark) => mark.aspect === aspect);
  const start = [...text.slice(0, text.indexOf(quote))].length;
  const overlaps = own.some(({ span }) => span && span[0] < start + [...quote].length && start < span[1]);
  return { confidence, overlaps, isSpoken: own.length > 0, isRight: own.some((mark) => mark.label === label) };
}

/** The mean gap between confidence and accuracy, over bins of confidence. */
function calibrationError(found) {
  const gaps = Array(BINS + 1).fill(0);
  for (const { confidence, isRight } of found) gaps[Math.floor(confidence * BINS)] += confidence - isRight;
  return sum(gaps.map(Math.abs)) / found.length;
}

function score([name, { aspects, rows }]) {
  progress(name);
  const results = onRows(['aspects', '--aspects', aspects.join(), '--file'], { model, threads: flags.threads }, rows);
  const found = rows.flatMap((row, at) => results[at].aspects.map((opinion) => judge(row, opinion)));
  const pairs = sum(rows.map(({ marks }) => new Set(marks.map(({ aspect }) => aspect)).size));
  const [right, spoken, overlapping] = ['isRight', 'isSpoken', 'overlaps'].map((key) => found.filter((each) => each[key]).length);
  const f1 = (hits) => (2 * hits) / (pairs + found.length);
  const shares = [right / found.length, right / pairs, f1(right), f1(spoken), calibrationError(found)];
  const hasSpans = rows.some(({ marks }) => marks[0]?.span);
  return [name, ...[rows.length, aspects.length].map(String), ...shares.map(percent), hasSpans ? percent(overlapping / spoken) : ''];
}

printTable(
  'Aspects',
  ['set', 'rows', 'aspects', 'precision', 'recall', 'F1', 'F1 without labels', 'calibration error', 'quotes on the marked words'],
  sets(folder).filter(([name]) => name.includes(flags.only)).map(score),
);
