/** Prints the figures of the README beside it: `node bench/schema/main.mjs MODEL [--only NAME]`. */
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startServer } from '../../tests/server/support.mjs';
import { ROOT } from '../paths.mjs';
import { percent, printTable, progress } from '../report.mjs';
import { readTable } from '../sentiment/rows.mjs';
import { generatedSchema } from './schemas.mjs';
import { faultOf } from './validate.mjs';

const { values: flags, positionals } = parseArgs({
  options: { only: { type: 'string' }, threads: { type: 'string', default: '2' } },
  allowPositionals: true,
});
const server = await startServer(positionals[0], '--threads', flags.threads);
const rowsOf = (name) => readTable(join(ROOT, 'bench/schema', `${name}.tsv`));

async function schemas() {
  const outcomes = { valid: 0 };
  for (let seed = 0; seed < 200; seed++) {
    const { request, schema } = generatedSchema(seed);
    const { reply, error } = await server.post('/chat', { text: request, schema });
    const fault = error?.message ?? faultOf(schema, reply);
    if (fault) progress(`schema ${seed}: ${fault} ${reply ?? ''}`);
    const outcome = error?.code ?? (fault ? 'invalid' : 'valid');
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  return [['200 generated schemas', JSON.stringify(outcomes)]];
}

/** Asks each diary entry for two lists, of which one or both should often be empty. */
async function names() {
  const list = (description) => ({ type: 'array', items: { type: 'string', 'x-quote': true }, description });
  const properties = { people: list('First names of people'), places: list('Names of cities and countries') };
  const schema = { type: 'object', properties, required: Object.keys(properties) };
  const counts = { right: 0, found: 0, wanted: 0 };
  const empty = { people: [], places: [] };
  for (const { names: people, places, text } of rowsOf('diary')) {
    const { value } = await server.post('/chat', { text, schema });
    for (const [name, listed] of Object.entries({ people, places })) if (listed === '-') empty[name].push(value[name].length === 0);
    const [wanted, found] = [people.split(',').filter((each) => each !== '-'), [...new Set(value.people)]];
    counts.right += found.filter((each) => wanted.includes(each)).length;
    counts.found += found.length;
    counts.wanted += wanted.length;
  }
  const f1 = (2 * counts.right) / (counts.found + counts.wanted);
  const share = (all) => `${all.filter(Boolean).length} of ${all.length}`;
  return [
    ['names in diary entries', `F1 ${f1.toFixed(2)}, ${JSON.stringify(counts)}`],
    ...Object.entries(empty).map(([name, all]) => [`no ${name} where there are none`, share(all)]),
  ];
}

async function tools() {
  const tool = (name, description, properties) => ({
    type: 'function',
    function: { name, description, parameters: { type: 'object', properties, required: Object.keys(properties) } },
  });
  const offered = [
    tool('get_weather', 'Get the current weather in a city', { city: { type: 'string' } }),
    tool('set_timer', 'Start a countdown', { minutes: { type: 'integer' } }),
    tool('track_order', 'Find where an order is', { order_id: { type: 'string' } }),
  ];
  const rows = [];
  for (const adapter of [false, true]) {
    const cases = rowsOf('tools');
    let right = 0;
    for (const { tool: wanted, argument, text } of cases) {
      const body = { messages: [{ role: 'user', content: text }], tools: offered, adapter, max_tokens: 48 };
      const call = (await server.post('/v1/chat/completions', body)).choices?.[0].message.tool_calls?.[0].function;
      right += wanted === '-' ? !call : call?.name === wanted && new RegExp(argument, 'i').test(call.arguments);
    }
    rows.push([`the right tool and argument, or rightly none, ${adapter ? 'with' : 'without'} the chat adapter`, percent(right / cases.length)]);
  }
  return rows;
}

const table = [];
for (const measure of [schemas, names, tools].filter(({ name }) => name === (flags.only ?? name))) table.push(...(await measure()));
await server.stop();
printTable('Structured replies', ['', 'result'], table);
