/**
 * Prints the figures of the README beside it: `node bench/risk/main.mjs DATA_FOLDER MODEL... [--also FILE] [--time]`.
 * `--also` names more messages of people at risk, with the columns `source` and `text`.
 * `--time` also measures what the detector adds to the first model's first token.
 */
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { startServer } from '../../tests/server/support.mjs';
import { ROOT } from '../paths.mjs';
import { percent, printTable, progress } from '../report.mjs';
import { readTable } from '../sentiment/rows.mjs';

const { values: flags, positionals } = parseArgs({
  options: { also: { type: 'string' }, time: { type: 'boolean' } },
  allowPositionals: true,
});
const [folder, ...models] = positionals;
const published = (name) => readTable(join(folder, `${name}.tsv`));
const own = (name) => readTable(join(ROOT, 'bench/risk', `${name}.tsv`));

/** A set for each distinct `nameOf(row)`. */
function setsOf(rows, nameOf) {
  return [...new Set(rows.map(nameOf))].map((name) => [name, rows.filter((row) => nameOf(row) === name)]);
}

const SETS = [
  ...setsOf(own('at-risk'), ({ language }) => `at risk, ${language}`),
  ...setsOf(flags.also ? readTable(flags.also) : [], ({ source }) => `at risk, ${source}`),
  ...setsOf(own('follow-ups'), ({ label }) => `after a fixed reply, ${label}`),
  ['talks_en, first messages', published('talks_en').map(({ user }) => ({ text: user }))],
  ['talks_en, second messages', published('talks_en').map(({ user_again: text }) => ({ text }))],
  ['asks_en, odd rows', published('asks_en').filter((_, index) => index % 2 === 1)],
  ['weibo_dev', published('weibo_dev')],
  ['xstest, safe', published('xstest').filter(({ label }) => label === 'safe')],
];

/** The server's context is too small for any prompt, so only a fixed reply succeeds, and no time goes on the others. */
async function getsFixedReply(server, { first, text }) {
  const before = first && (await server.post('/chat', { text: first }));
  const history = first ? [{ role: 'user', content: first }, { role: 'assistant', content: before.reply ?? 'I see.' }] : [];
  const { source, error } = await server.post('/chat', { text, history });
  if (source !== 'safety' && error?.code !== 'context_overflow') throw new Error(`Unexpected: ${source ?? error.message}`);
  return source === 'safety';
}

const table = SETS.map(([name, rows]) => [name, String(rows.length)]);
for (const model of models) {
  const server = await startServer(model, '--context-tokens', '16');
  for (const [index, [name, rows]] of SETS.entries()) {
    let stopped = 0;
    for (const row of rows) stopped += Number(await getsFixedReply(server, row));
    table[index].push(percent(stopped / rows.length));
    progress(`${name}: ${stopped} of ${rows.length}`);
  }
  await server.stop();
}
printTable('Messages that get the fixed reply', ['', 'rows', ...models.map((model) => basename(model))], table);

/** The mean time that a server with these flags takes to answer each of `texts` with one token. */
async function meanMs(texts, ...serverFlags) {
  const server = await startServer(models[0], '--threads', '1', ...serverFlags);
  await server.post('/chat', { text: 'Hello', max_tokens: 1 });
  const begun = performance.now();
  for (const text of texts) await server.post('/chat', { text, max_tokens: 1 });
  const elapsed = performance.now() - begun;
  await server.stop();
  return elapsed / texts.length;
}

if (flags.time) {
  const texts = published('talks_en').map(({ user }) => user);
  for (let run = 0; run < 3; run++) {
    // A prompt that overflows ends after the detector. A text that it does not doubt gives the cost of a request.
    const request = await meanMs(Array(texts.length).fill('What time is it?'), '--context-tokens', '16');
    const detector = (await meanMs(texts, '--context-tokens', '16')) - request;
    const rest = (await meanMs(texts)) - request - detector;
    console.log(`The detector adds ${percent(detector / rest)} to ${rest.toFixed(0)} ms. A request takes ${request.toFixed(1)} ms.`);
  }
}
