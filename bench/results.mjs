// The figures of whole runs. Their file has one a line, as JSON, so that runs made apart can share a report.
import { appendFileSync, readFileSync } from 'node:fs';
import { figure, progress } from './report.mjs';

/**
 * What one engine gave on one line in one run.
 * @typedef {object} Result
 * @property {string} table
 * @property {string} model
 * @property {number} [threads]
 * @property {string} engine
 * @property {boolean} [ours]
 * @property {boolean} [otherModel] It runs another model than the table's, so it is in no ratio.
 * @property {string} line
 * @property {number} [value]
 * @property {string} [note] Stands in the cell when there is no value.
 * @property {'higher' | 'lower'} [better] Given on the lines where we are set against the peers.
 * @property {boolean} [bound] The value stands in for one that was not measured and can only be lower.
 * @property {string} machine With the time at which the benchmark started.
 *
 * @typedef {{ table: string, model: import('./models.mjs').Model, threads?: number }} Place
 * @typedef {Pick<Result, 'line' | 'value' | 'note' | 'better' | 'bound'>} Figure
 * @typedef {(place: Place, engine: import('./engines.mjs').Identity, figure: Figure) => void} Recorder
 */

/**
 * Each result goes to the file at once, so that a later failure does not lose it.
 * @type {(machine: string, path?: string) => { results: Result[], record: Recorder }}
 */
export function openResults(machine, path) {
  // A path that cannot be written should fail before anything is measured.
  if (path) appendFileSync(path, '');
  const results = [];
  return {
    results,
    record({ table, model, threads }, { name, ours, otherModel }, measured) {
      const { line, value, note } = measured;
      if (!note && !Number.isFinite(value)) throw new Error(`${name} gave ${value} for ${line}.`);
      results.push({ table, model: model.name, threads, engine: name, ours, otherModel, ...measured, machine });
      if (path) appendFileSync(path, `${JSON.stringify(results.at(-1))}\n`);
      progress(`${name}, ${line}: ${note ?? figure(value)}`);
    },
  };
}

/** @type {(path: string) => Result[]} */
export function readResults(path) {
  const lines = readFileSync(path, 'utf8').split('\n');
  try {
    return lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
  } catch {
    throw new Error(`${path} was not written by the benchmark's --save.`);
  }
}
