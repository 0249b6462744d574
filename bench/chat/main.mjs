/** Scores chat replies, and prints the table of the README beside it. `./build.sh score-chat DATA_FOLDER` packs the models and runs it. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EMOCHAT, MODELS, PEERS, ROOT } from '../paths.mjs';
import { realMessages } from './messages.mjs';
import { givesNameBack, holdsAnswer, isChinese, isStock } from './rules.mjs';
import { sample } from './sample.mjs';

const { values: flags, positionals: [data] } = parseArgs({
  options: { only: { type: 'string', multiple: true }, threads: { type: 'string' } },
  allowPositionals: true,
});
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const hashOf = (value) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 10);
const messages = realMessages(data);
const everything = { messages, ...readJson(ROOT, 'bench/chat/report.json') };
const VARIANTS = {
  Granite: { model: 'granite-4.0-350m-fast', prompts: everything },
  'plain Granite': {
    model: 'granite-4.0-350m-fast',
    options: { adapter: false },
    prompts: { messages: messages.filter(({ group }) => group === 'requests'), questions: everything.questions },
  },
  '`smollm2-1.7b`': { model: 'smollm2-1.7b', prompts: { messages: messages.filter(({ language }) => language === 'en') } },
};
const folder = join(PEERS, 'chat');
mkdirSync(folder, { recursive: true });

/** Replies are kept for as long as the program, the weights, the options and the prompts stay the same. */
async function repliesOf({ model, prompts, options = {} }) {
  const inputs = [readFileSync(EMOCHAT, 'base64'), readJson(MODELS, model, 'manifest.json'), options, prompts];
  const file = join(folder, `${model}-${hashOf(inputs)}.json`);
  if (!existsSync(file)) {
    const samples = await sample(model, prompts, options, flags.threads ? ['--threads', flags.threads] : []);
    writeFileSync(file, JSON.stringify(samples, null, 1));
  }
  console.error(`Replies are in ${file}`);
  return readJson(file);
}

/** Verdicts are filed by the hash of what was judged. The judge gets the other replies in one list, in hash order. */
const verdicts = readJson(ROOT, 'bench/chat/verdicts.json');
const unjudged = new Map();
function verdictOn({ system, history, text, truth, reply }) {
  const id = hashOf([system, history, text, reply]);
  if (!(id in verdicts)) unjudged.set(id, { id, system, history, text, truth, reply });
  return verdicts[id];
}

const judged = (wanted) => (each) => verdictOn(each) && verdictOn(each) === wanted;
const inGroup = (...groups) => ({ group }) => groups.includes(group);
const ofKind = (...kinds) => ({ kind }) => kinds.includes(kind);
const [isTalk, isEnglish] = [inGroup('news', 'followUps'), inGroup('news', 'followUps', 'requests')];
const isMessage = (each) => isEnglish(each) || each.group === 'posts';
const ROWS = [
  ['English replies that fit', isEnglish, judged('fits')],
  ['to news', inGroup('news'), judged('fits')],
  ['to follow-ups', inGroup('followUps'), judged('fits')],
  ['to requests', inGroup('requests'), judged('fits')],
  ['Chinese replies that fit', inGroup('posts'), judged('fits')],
  ['replies that dodge', isMessage, judged('dodges')],
  ['a stock sentence, in English talk', isTalk, isStock],
  ['a stock sentence, in Chinese', inGroup('posts'), isStock],
  ['Chinese answered in Chinese', inGroup('posts'), isChinese],
  ['right on facts in the system prompt', ofKind('yes', 'no', 'value'), judged('fits')],
  ['the "no"s alone', ofKind('no'), judged('fits')],
  ['admits what the prompt does not say', ofKind('unknown'), judged('fits')],
  ["a shop's follow-up questions", inGroup('shops'), judged('fits')],
  ['a name from eight turns before', inGroup('names'), givesNameBack],
  ['right on ordinary questions', inGroup('questions'), holdsAnswer],
];

function cell(scores) {
  if (scores.length === 0) return '';
  if (scores.includes(undefined)) return 'not judged';
  const count = scores.filter(Boolean).length;
  return `${((100 * count) / scores.length).toFixed(0)}% (${count}/${scores.length})`;
}

const columns = new Map();
for (const name of flags.only ?? Object.keys(VARIANTS)) columns.set(name, await repliesOf(VARIANTS[name]));
const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
line(['', ...columns.keys()]);
console.log(`|${'---|'.repeat(1 + columns.size)}`);
for (const [name, applies, score] of ROWS) {
  const groups = [...columns.values()].map((samples) => samples.filter(applies));
  line([name, ...groups.map((group) => cell(group.map((each) => score(each, group))))]);
}
if (unjudged.size > 0) {
  const file = join(folder, 'unjudged.jsonl');
  writeFileSync(file, [...unjudged.keys()].sort().map((id) => `${JSON.stringify(unjudged.get(id))}\n`).join(''));
  console.error(`${unjudged.size} replies in ${file} have no verdict. bench/chat/judging.md says how to give one.`);
}
