import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { launch } from '../tests/browser/support/chromium.mjs';
import { closeSites } from './browser.mjs';
import { ENGINES, FORMATS } from './engines.mjs';
import { CHAT_MODELS } from './models.mjs';
import { warnIfBusy } from './quiet.mjs';
import { progress } from './report.mjs';
import { openResults } from './results.mjs';
import { printResults } from './tables.mjs';

/**
 * @typedef {object} Plan
 * @property {import('./models.mjs').Model[]} models
 * @property {string[]} engines
 * @property {string[]} formats
 * @property {string[]} lines
 * @property {number[]} threads
 * @property {typeof SIZES} sizes
 * @property {(most: number, seconds: number) => import('./sampling.mjs').Allowance} allow
 * @property {boolean} fillAll
 * @property {string[]} files
 * @property {number} rows
 * @property {import('./results.mjs').Recorder} record
 */

/** These record a figure in each run, and the report gives the medians. */
const REPEATED = ['speed', 'threads', 'load', 'native', 'sessions', 'returning', 'speculation'];
const SECTIONS = [...REPEATED, 'kl', 'adapter', 'schema', 'sentiment', 'scheduler', 'search', 'accuracy'];
const LINES = ['prefill24', 'prefill512', 'decode128', 'decode2048', 'emo', 'limits'];
const SIZES = {
  shortContext: 128,
  longPrefill: 512,
  longContext: 2048,
  contextTokens: 2304,
  replyTokens: 9,
  interruptedPrefill: 2000,
  lateTurn: 50,
  sitePages: [100, 1000, 10_000],
};
const QUICK_SIZES = {
  shortContext: 40,
  longPrefill: 32,
  longContext: 100,
  contextTokens: 512,
  replyTokens: 3,
  interruptedPrefill: 400,
  lateTurn: 6,
  sitePages: [10],
};

const HELP = `Usage: ./build.sh bench [options] [FILE.tsv...]

Prints Markdown tables; progress goes to standard error. bench/README.md has the method.

  FILE.tsv         labelled rows for the accuracy section, under the header label<TAB>text
  --sections LIST  ${SECTIONS.join(',')}
  --models LIST    ${Object.keys(CHAT_MODELS).join(',')}
  --engines LIST   ${Object.keys(ENGINES).join(',')}
  --formats LIST   ${FORMATS.join(',')}
  --lines LIST     ${LINES.join(',')}
  --threads LIST   1,2 by default
  --runs N         whole runs of ${REPEATED.join(', ')}; 3 by default
  --save FILE      add the figures to FILE; node bench/merge.mjs FILE... makes one report of several
  --rows N         rows to take from each file, 1000 by default
  --fill-all       give the slow peers the long prompts too, which takes them minutes each
  --quick          tiny sizes and one sample: shows that everything runs, and measures nothing`;

/** @type {(flag: string, given: string | undefined, known: string[]) => string[]} */
function choose(flag, given, known) {
  const chosen = given?.split(',') ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${flag} has no "${unknown}". Choose from ${known.join(', ')}.`);
  return known.filter((name) => chosen.includes(name));
}

/** @type {(flag: string, given: string, most: number) => number} */
function count(flag, given, most) {
  if (!/^[1-9]\d*$/.test(given) || Number(given) > most)
    throw new Error(`--${flag} takes 1 to ${most}, not "${given}".`);
  return Number(given);
}

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      sections: { type: 'string' },
      models: { type: 'string' },
      engines: { type: 'string' },
      formats: { type: 'string' },
      lines: { type: 'string' },
      runs: { type: 'string' },
      save: { type: 'string' },
      threads: { type: 'string', default: '1,2' },
      rows: { type: 'string', default: '1000' },
      'fill-all': { type: 'boolean', default: false },
      quick: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const plan = {
    models: choose('models', values.models, Object.keys(CHAT_MODELS)).map((id) => CHAT_MODELS[id]),
    engines: choose('engines', values.engines, Object.keys(ENGINES)),
    formats: choose('formats', values.formats, FORMATS),
    lines: choose('lines', values.lines, LINES),
    threads: values.threads.split(',').map((each) => count('threads', each, availableParallelism())),
    sizes: values.quick ? QUICK_SIZES : SIZES,
    allow: (/** @type {number} */ most, /** @type {number} */ seconds) => ({ most: values.quick ? 1 : most, seconds }),
    fillAll: values['fill-all'],
    files: positionals,
    rows: count('rows', values.rows, 1_000_000),
  };
  if (values.quick && values.save) throw new Error('A quick run measures nothing, so it cannot be saved.');
  const runs = count('runs', values.runs ?? (values.quick ? '1' : '3'), 99);
  const { help, quick, save } = values;
  return { help, quick, save, runs, sections: choose('sections', values.sections, SECTIONS), plan };
}

async function describeMachine() {
  const browser = await launch();
  const version = browser.version();
  await browser.close();
  const time = new Date().toISOString().slice(0, 16).replace('T', ' ');
  return `${cpus()[0].model}, ${availableParallelism()} cores, Chromium ${version}, ${time} UTC.`;
}

/** @param {Error} error */
function fail(error) {
  console.error(error.message);
  process.exitCode = 1;
}

/** @type {(name: string, plan: Plan) => Promise<void>} */
async function runSection(name, plan) {
  const started = performance.now();
  const { run } = await import(`./sections/${name}.mjs`);
  // One section's failure should not cost the others their minutes.
  await run(plan).catch((error) => fail(new Error(`The ${name} section failed: ${error.message}`)));
  progress(`${name} took ${Math.round((performance.now() - started) / 1000)} s`);
}

async function main() {
  const { help, quick, save, runs, sections, plan } = readArguments();
  if (help) return console.log(HELP);
  await warnIfBusy();
  const machine = await describeMachine();
  console.log(`${machine}${quick ? ' A quick run: these figures mean nothing.' : ''}\n`);
  const { results, record } = openResults(machine, save);
  for (let run = 1; run <= runs; run++) {
    const due = sections.filter((name) => run === runs || REPEATED.includes(name));
    for (const name of due) await runSection(name, { ...plan, record });
  }
  printResults(results);
}

await main().catch(fail).finally(closeSites);
