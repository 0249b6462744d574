/**
 * Prints how well themes find BANKING77's intents: `node bench/themes/accuracy.mjs DATA_FOLDER [--set banking77_train]`.
 * Each draw has ten intents with up to 40 rows each, and the model sees no label.
 */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EMOCHAT, MODELS } from '../paths.mjs';
import { percent, printTable } from '../report.mjs';
import { median } from '../sampling.mjs';
import { balanced, fixedSample, readTable } from '../sentiment/rows.mjs';

const [INTENTS, ROWS] = [10, 40];

const { values: flags, positionals } = parseArgs({
  options: {
    set: { type: 'string', default: 'banking77_test' },
    draws: { type: 'string', default: '9' },
    model: { type: 'string', default: join(MODELS, 'emo-mini') },
  },
  allowPositionals: true,
});
const all = readTable(join(positionals[0], `${flags.set}.tsv`));
const intents = [...new Set(all.map(({ label }) => label))];

/** Coverage, purity and the number of themes. A row in two themes counts in both for purity. @param {number} draw */
function score(draw) {
  const drawn = fixedSample(intents.map((label) => ({ label, text: `${draw} ${label}` })), INTENTS);
  const rows = balanced(all, drawn.map(({ label }) => label), ROWS);
  const input = rows.map(({ text }) => JSON.stringify({ text })).join('\n');
  const args = ['themes', '--file', '-', '--format', 'jsonl', '--json', '--model', flags.model];
  /** @type {number[][]} */
  const themes = JSON.parse(execFileSync(EMOCHAT, args, { input, encoding: 'utf8' })).map((theme) => theme.rows);
  const commonest = (theme) => Math.max(...drawn.map(({ label }) => theme.filter((row) => rows[row].label === label).length));
  const pure = themes.reduce((sum, theme) => sum + commonest(theme), 0);
  return [new Set(themes.flat()).size / rows.length, pure / themes.flat().length, themes.length];
}

const scores = Array.from({ length: Number(flags.draws) }, (_, draw) => score(draw));
const overDraws = (summarise) => [0, 1, 2].map((column) => summarise(scores.map((each) => each[column])));
const line = (name, [coverage, purity, themes]) => [name, percent(coverage), percent(purity), String(themes)];
printTable(`Themes of ${flags.set}`, ['draw', 'coverage', 'purity', 'themes'], [
  ...scores.map((each, draw) => line(String(draw + 1), each)),
  line('lowest', overDraws((values) => Math.min(...values))),
  line('median', overDraws(median)),
]);
