// Turns the results of several runs into tables of medians, and our ratios to the best peer.
import { figure, printTable, summary, threadCount, times } from './report.mjs';
import { median } from './sampling.mjs';

/** @typedef {import('./results.mjs').Result} Result */

/** In the order in which the keys first appear. @type {(results: Result[], keyOf: (result: Result) => string) => Map<string, Result[]>} */
function groupBy(results, keyOf) {
  const groups = new Map();
  for (const result of results) groups.set(keyOf(result), [...(groups.get(keyOf(result)) ?? []), result]);
  return groups;
}

/** @param {Result} result */
const titleOf = ({ table, model, threads }) => `${table}: ${model}${threads ? `, ${threadCount(threads)}` : ''}`;
/** @param {Result[]} results */
const byEngine = (results) => groupBy(results.toSorted((a, b) => !a.ours - !b.ours), ({ engine }) => engine);

/** One engine's runs of one line. A bound counts only while nothing was measured. @param {Result[]} runs */
function valuesOf(runs) {
  const valued = runs.filter(({ value }) => value !== undefined);
  const measured = valued.filter(({ bound }) => !bound);
  const bound = measured.length === 0 && valued.length > 0;
  return { values: (bound ? valued : measured).map(({ value }) => value), bound };
}

/** @param {Result[]} runs */
function cell(runs) {
  const { values, bound } = valuesOf(runs);
  if (values.length === 0) return runs[0]?.note ?? '';
  if (bound) return `under ${figure(median(values))}`;
  // A KL is the same in every run.
  return runs[0].table === 'KL' ? figure(median(values)) : summary(values);
}

/** A row for each engine, and a column for each line. @type {(title: string, results: Result[]) => void} */
function printEngines(title, results) {
  const lines = [...new Set(results.map(({ line }) => line))];
  const rows = [...byEngine(results)].map(([engine, own]) => {
    return [engine, ...lines.map((line) => cell(own.filter((result) => result.line === line)))];
  });
  printTable(title, ['', ...lines], rows);
}

/** A table's results, and then the KL of its engines. @type {(results: Result[], all: Result[]) => Result[]} */
function withKl(results, all) {
  const isHere = (kl) => results.some(({ engine, model }) => engine === kl.engine && model === kl.model);
  return [...results, ...all.filter((result) => result.table === 'KL' && isHere(result))];
}

/**
 * The best peer on one line, and the ratio of each of our builds to it. Above 1x, we win.
 * @param {Result[]} results
 */
export function compare(results) {
  const standings = [...byEngine(results)].flatMap(([engine, runs]) => {
    const { values, bound } = valuesOf(runs);
    if (values.length === 0) return [];
    const merit = runs[0].better === 'lower' ? 1 / median(values) : median(values);
    return { engine, ours: runs[0].ours, merit, bound, shown: cell(runs) };
  });
  const [best] = standings.filter(({ ours }) => !ours).sort((a, b) => b.merit - a.merit);
  const ours = best ? standings.filter((each) => each.ours) : [];
  const ratios = ours.map(({ engine, merit }) => [engine, (best.bound ? 'over ' : '') + times(merit / best.merit)]);
  return { best, ratios: Object.fromEntries(ratios) };
}

/** @param {Result[]} results */
function printRatios(results) {
  const compared = results.filter(({ better, otherModel }) => better && !otherModel);
  const builds = [...byEngine(compared.filter(({ ours }) => ours)).keys()];
  const rows = [...groupBy(compared, titleOf)].flatMap(([title, table]) =>
    [...groupBy(table, ({ line }) => line)].flatMap(([line, own]) => {
      const { best, ratios } = compare(own);
      return best ? [[title, line, best.engine, best.shown, ...builds.map((build) => ratios[build] ?? '')]] : [];
    }),
  );
  if (rows.length > 0) printTable('Against the best peer', ['', 'line', 'best peer', 'its figure', ...builds], rows);
}

/** @param {Result[]} results */
export function printResults(results) {
  printRatios(results);
  for (const [title, table] of groupBy(results, titleOf)) {
    printEngines(title, table[0].table === 'Speed' ? withKl(table, results) : table);
  }
}
