/** Scores chat replies, and prints the table of docs/chat.md. `./build.sh score-chat` packs the models and runs it. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EMOCHAT, MODELS, PEERS, ROOT } from '../paths.mjs';
import { givesNameBack, holdsAnswer, isFaulty, languageOf } from './rules.mjs';
import { sample } from './sample.mjs';

const SAMPLED = [1, 2, 3].map((seed) => ({ seed, temperature: 0.3 }));
const VARIANTS = {
  'SmolLM2-360M': { model: 'smollm2-360m-plain', settings: SAMPLED },
  'plain Granite': { model: 'granite-4.0-350m-unadapted', settings: SAMPLED },
  'adapted Granite': { model: 'granite-4.0-350m', settings: SAMPLED },
  'adapted, `fast`': { model: 'granite-4.0-350m-fast', settings: SAMPLED },
  'adapted, greedy': { model: 'granite-4.0-350m', settings: [{}] },
  'greedy, `fast`': { model: 'granite-4.0-350m-fast', settings: [{}] },
};

const { values: flags } = parseArgs({
  options: { tuning: { type: 'boolean' }, only: { type: 'string', multiple: true }, threads: { type: 'string' } },
});
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const hashOf = (value) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 10);
const prompts = readJson(ROOT, 'bench/chat', flags.tuning ? 'tuning.json' : 'report.json');
const folder = join(PEERS, 'chat');
mkdirSync(folder, { recursive: true });

/** Replies are kept for as long as the program, the weights, the settings and the prompts stay the same. */
async function repliesOf({ model, settings }) {
  const inputs = [readFileSync(EMOCHAT, 'base64'), readJson(MODELS, model, 'manifest.json'), settings, prompts];
  const file = join(folder, `${model}-${hashOf(inputs)}.json`);
  if (!existsSync(file)) {
    const samples = await sample(model, prompts, settings, flags.threads ? ['--threads', flags.threads] : []);
    writeFileSync(file, JSON.stringify(samples, null, 1));
  }
  console.error(`Replies are in ${file}`);
  return readJson(file);
}

/** Verdicts are filed by the hash of what was judged. The judge gets the other replies in one list, in hash order. */
const verdicts = readJson(ROOT, 'bench/chat/verdicts.json');
const unjudged = new Map();
function verdictOn({ system, text, kind, truth, reply }) {
  const id = hashOf([system, text, reply]);
  if (!(id in verdicts)) unjudged.set(id, { id, system, text, kind, truth, reply });
  return verdicts[id];
}

const inGroup = (...groups) => ({ group }) => groups.includes(group);
const ofKind = (...kinds) => ({ kind }) => kinds.includes(kind);
const hasLanguage = ({ reply }) => languageOf(reply) !== undefined;
const ROWS = [
  ["in the user's language", 'rule', hasLanguage, ({ language, reply }) => languageOf(reply) === language],
  ['disclaimers, echoes or loops', 'rule', inGroup('messages', 'businesses', 'names'), isFaulty],
  ['a fitting, sensible reply to a message', 'model', inGroup('messages'), verdictOn],
  ['right on facts in the system prompt', 'model', ofKind('yes', 'no', 'value'), verdictOn],
  ['the "no"s alone', 'model', ofKind('no'), verdictOn],
  ['admits what the prompt does not say', 'model', ofKind('unknown'), verdictOn],
  ['a name from eight turns before', 'rule', inGroup('names'), givesNameBack],
  ['right on ordinary questions', 'rule', inGroup('questions'), holdsAnswer],
];

function cell(scores) {
  if (scores.includes(undefined)) return 'not judged';
  const count = scores.filter(Boolean).length;
  return `${((100 * count) / scores.length).toFixed(1)}% (${count}/${scores.length})`;
}

const columns = new Map();
for (const name of flags.only ?? Object.keys(VARIANTS)) columns.set(name, await repliesOf(VARIANTS[name]));
const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
line(['replies', 'scored by', ...columns.keys()]);
console.log(`|${'---|'.repeat(2 + columns.size)}`);
for (const [name, by, applies, score] of ROWS) {
  line([name, by, ...[...columns.values()].map((samples) => cell(samples.filter(applies).map(score)))]);
}
if (unjudged.size > 0) {
  const file = join(folder, 'unjudged.jsonl');
  writeFileSync(file, [...unjudged.keys()].sort().map((id) => `${JSON.stringify(unjudged.get(id))}\n`).join(''));
  console.error(`${unjudged.size} replies in ${file} have no verdict. bench/chat/judging.md says how to give one.`);
}
