import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { launch } from '../tests/browser/support/chromium.mjs';
import { closeSites } from './browser.mjs';
import { ENGINES } from './engines.mjs';
import { progress } from './report.mjs';

/**
 * @typedef {object} Plan
 * @property {import('./engines.mjs').Engine[]} engines
 * @property {number[]} threads
 * @property {typeof SIZES} sizes
 * @property {(most: number, seconds: number) => import('./sampling.mjs').Allowance} allow
 * @property {boolean} fillAll
 * @property {string[]} files
 * @property {number} rows
 */

const SECTIONS = 'speed threads load native adapter schema sentiment scheduler sessions search accuracy'.split(' ');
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

Prints Markdown tables; progress goes to standard error. docs/performance.md has the method.

  FILE.tsv         labelled rows for the accuracy section, under the header label<TAB>text
  --sections LIST  ${SECTIONS.join(',')}
  --engines LIST   ${Object.keys(ENGINES).join(',')} (for speed, threads and load)
  --threads LIST   1,2 by default
  --rows N         rows to take from each file, 1000 by default
  --fill-all       give wllama the long prompts too, which takes it minutes each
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

/** @returns {{ help: boolean, quick: boolean, sections: string[], plan: Plan }} */
function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      sections: { type: 'string' },
      engines: { type: 'string' },
      threads: { type: 'string', default: '1,2' },
      rows: { type: 'string', default: '1000' },
      'fill-all': { type: 'boolean', default: false },
      quick: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const plan = {
    engines: choose('engines', values.engines, Object.keys(ENGINES)).map((name) => ENGINES[name]),
    threads: values.threads.split(',').map((each) => count('threads', each, availableParallelism())),
    sizes: values.quick ? QUICK_SIZES : SIZES,
    allow: (/** @type {number} */ most, /** @type {number} */ seconds) => ({ most: values.quick ? 1 : most, seconds }),
    fillAll: values['fill-all'],
    files: positionals,
    rows: count('rows', values.rows, 1_000_000),
  };
  return { help: values.help, quick: values.quick, sections: choose('sections', values.sections, SECTIONS), plan };
}

async function describeMachine() {
  const browser = await launch();
  const version = browser.version();
  await browser.close();
  const day = new Date().toISOString().slice(0, 10);
  return `${cpus()[0].model}, ${availableParallelism()} cores, Chromium ${version}, ${day}.`;
}

/** @param {Error} error */
function fail(error) {
  console.error(error.message);
  process.exitCode = 1;
}

async function main() {
  const { help, quick, sections, plan } = readArguments();
  if (help) return console.log(HELP);
  console.log(`${await describeMachine()}${quick ? ' A quick run: these figures mean nothing.' : ''}\n`);
  for (const name of sections) {
    const started = performance.now();
    const { run } = await import(`./sections/${name}.mjs`);
    // One section's failure should not cost the others their minutes.
    await run(plan).catch((error) => fail(new Error(`The ${name} section failed: ${error.message}`)));
    progress(`${name} took ${Math.round((performance.now() - started) / 1000)} s`);
  }
}

await main().catch(fail).finally(closeSites);
