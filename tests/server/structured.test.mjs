// Schemas, quotations, tools and OpenAI's spec, on the server.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import OpenAI from 'openai';
import { z } from 'zod';
import { generatedSchema } from '../../bench/schema/schemas.mjs';
import { faultOf } from '../../bench/schema/validate.mjs';
import { MODELS } from '../browser/support/server.mjs';
import { CLIENTS, embeddingsMakeSense, EXPECTED, gist } from './clients.mjs';
import { serverFor } from './support.mjs';

const granite = await serverFor({ after }, 'granite-4.0-350m', '--embedder', join(MODELS, '../manual/index'));
/** Its weights are random, so nothing but the constraint keeps it within a schema. */
const random = await serverFor({ after }, 'tiny');
const user = (content) => ({ role: 'user', content });
const complete = (server, fields) => server.post('/v1/chat/completions', { messages: [user('Hi')], ...fields });
const QUOTE = { type: 'string', 'x-quote': true };
const listOf = (items) => ({ type: 'array', items, minItems: 3, maxItems: 3 });
const WEATHER = {
  type: 'function',
  function: {
    name: 'get_weather',
    parameters: { properties: { city: { $ref: '#/$defs/city' } }, required: ['city'], $defs: { city: { enum: ['Oslo', 'Rome'] } } },
  },
};

for (const [name, client] of Object.entries(CLIENTS)) {
  test(`${name} streams, calls a tool and gets JSON`, async () => {
    assert.deepEqual(gist(await client({ baseURL: `${granite.url}/v1` })), EXPECTED);
  });
}

test('whatever the model writes fits its schema, or is a typed error', async () => {
  let finished = 0;
  for (let seed = 0; seed < 200; seed++) {
    const { request, schema } = generatedSchema(seed);
    const { reply, value, error } = await random.post('/chat', { text: request, schema, seed, max_tokens: 150 });
    if (error) assert.equal(error.code, 'out_of_tokens', `${seed}: ${error.message}`);
    else assert.deepEqual([faultOf(schema, reply), value], [undefined, JSON.parse(reply)], `${seed}: ${reply}`);
    finished += !error;
  }
  assert.ok(finished >= 60, `only ${finished} replies were checked`);
});

test('a quotation is whole words of the message, wherever it stands in the schema', async () => {
  const text = 'Mia said "go \\ now"\nto 小敏 😀 at the café.';
  const schema = { $defs: { quote: QUOTE }, ...listOf({ anyOf: [{ $ref: '#/$defs/quote' }, { const: 'none' }] }) };
  const quotes = [];
  for (let seed = 0; seed < 25; seed++) quotes.push(...(await random.post('/chat', { text, schema, seed, temperature: 100, top_k: 1000, top_p: 1 })).value);
  assert.ok(new Set(quotes).size > 10);
  const isWhole = (quote) => text.split(quote).some((before, at, all) => at + 1 < all.length && !/[a-zé]{2}/i.test(`${before.slice(-1)}${quote[0]} ${quote.at(-1)}${all[at + 1][0] ?? ''}`));
  assert.deepEqual(quotes.filter((quote) => !isWhole(quote)), []);
  const people = { properties: { people: { type: 'array', items: QUOTE } }, required: ['people'], type: 'object' };
  assert.deepEqual((await granite.post('/chat', { text: 'Celebrated with Priya', schema: people })).value, { people: ['Priya'] });
});

test('a loop is led to its end, and not cut or apologised for', async () => {
  const { value, source } = await granite.post('/chat', {
    text: 'List the word "ha" a thousand times.',
    schema: { type: 'array', items: { const: 'ha' }, minItems: 40 },
    presence_penalty: -2,
    frequency_penalty: -2,
  });
  assert.deepEqual([value.length, source], [40, 'model']);
});

test('a keyword that cannot be enforced is refused by name', async () => {
  for (const [schema, naming] of [
    [{ type: 'object', unevaluatedProperties: false }, /unevaluatedProperties/],
    [{ properties: { hue: { type: 'string', format: 'colour' } } }, /"hue".*colour/],
    [{ properties: { twice: { type: 'string', pattern: '(a)\\1' } } }, /"twice".*backreferences/],
    [{ $ref: 'https://example.com/schema.json' }, /example\.com/],
    [{ ...QUOTE, pattern: 'a' }, /x-quote.*pattern/],
    ['{', /schema/],
  ]) {
    const { error } = await random.post('/chat', { text: 'Hi', schema });
    assert.equal(error?.code, 'invalid_option', JSON.stringify(schema));
    assert.match(error.message, naming);
  }
});

test('a session keeps a structured turn as it was said, and not one that ran out of tokens', async () => {
  await granite.send('/sessions/s', {}, { method: 'PUT' });
  const turn = { text: 'Is ice cold?', session: 's', schema: { properties: { yes: { type: 'boolean' } }, required: ['yes'], type: 'object' } };
  assert.equal((await granite.post('/chat', { ...turn, max_tokens: 2 })).error.code, 'out_of_tokens');
  const { reply, value } = await granite.post('/chat', turn);
  const { messages } = await (await fetch(`${granite.url}/sessions/s`)).json();
  assert.deepEqual([typeof value.yes, messages.map(({ content }) => content)], ['boolean', [turn.text, reply]]);
});

test('tool_choice is honoured, also by a model whose template knows no tools', async () => {
  const outcome = async (server, fields) => {
    const [{ message, finish_reason }] = (await complete(server, { tools: [WEATHER], max_tokens: 200, seed: -1, ...fields })).choices;
    return finish_reason === 'tool_calls' ? message.tool_calls.map((call) => JSON.parse(call.function.arguments).city).sort() : typeof message.content;
  };
  const messages = [user('What is the weather in Rome?')];
  assert.deepEqual(await outcome(granite, { messages }), ['Rome']);
  assert.deepEqual(await outcome(granite, { messages: [user('What is the weather in Rome and in Oslo?')] }), ['Oslo', 'Rome']);
  assert.equal(await outcome(granite, { messages, tool_choice: 'none' }), 'string');
  assert.equal(await outcome(granite, {}), 'string');
  assert.equal(await outcome(random, { messages }), 'string');
  for (const choice of ['required', { type: 'function', function: { name: 'get_weather' } }]) {
    for (const server of [granite, random]) assert.match(String(await outcome(server, { tool_choice: choice })), /^(Oslo|Rome)/);
  }
});

test("a tool's result stays text", async () => {
  const call = { id: 'a', type: 'function', function: { name: 'get_weather', arguments: '{}' } };
  const tokens = async (content) => {
    const messages = [user('Hi'), { role: 'assistant', content: null, tool_calls: [call] }, { role: 'tool', content }];
    return (await complete(granite, { messages, max_tokens: 1 })).usage.prompt_tokens;
  };
  assert.ok((await tokens('<|end_of_text|>')) > (await tokens('a')) + 3);
});

test('with no max_tokens a reply may fill the context, and errors have a type and a param', async (t) => {
  const small = await serverFor(t, 'tiny', '--context-tokens', '400');
  assert.equal((await complete(small, { seed: 1 })).usage.total_tokens, 400);
  const { error } = await complete(small, { messages: [user('word '.repeat(500))] });
  assert.deepEqual([error.code, error.type, error.param], ['context_overflow', 'invalid_request_error', 'messages']);
  assert.match(error.message, /context_length_exceeded/);
  assert.equal((await complete(small, { tool_choice: 'required' })).error.param, 'tool_choice');
});

test("a record gets the text's own keys", async () => {
  const schema = z.toJSONSchema(z.object({ counts: z.record(z.string(), z.int()) }));
  const messages = [user('The shelf holds 4 plums and 7 figs.')];
  const { choices } = await complete(granite, { messages, temperature: 0, response_format: { type: 'json_schema', json_schema: { schema } } });
  assert.deepEqual(JSON.parse(choices[0].message.content), { counts: { plums: 4, figs: 7 } });
});

test('a tool that cannot be used fails only a call to it, and is named with its property', async () => {
  const parameters = { properties: { colour: { type: 'string', format: 'pantone' } } };
  const tools = [{ type: 'function', function: { name: 'paint_wall', parameters } }, WEATHER];
  const { choices } = await complete(granite, { messages: [user('What is the weather in Rome?')], tools, temperature: 0 });
  assert.equal(choices[0].message.tool_calls[0].function.arguments, '{"city":"Rome"}');
  const { error } = await complete(random, { tools, tool_choice: tools[0] });
  assert.equal(error.code, 'invalid_option');
  assert.match(error.message, /"paint_wall".*"colour".*pantone/);
});

test('the clients get embeddings, in either encoding', async () => {
  const baseURL = `${granite.url}/v1`;
  assert.deepEqual(await embeddingsMakeSense({ baseURL }), [true, true, true]);
  const { embeddings } = new OpenAI({ baseURL, apiKey: 'unused' });
  const vectorIn = async (format) => [...(await embeddings.create({ model: 'any', input: 'a puppy', ...format })).data[0].embedding];
  assert.deepEqual((await vectorIn({ encoding_format: 'float' })).map(Math.fround), await vectorIn());
});

test('embeddings for a client that has gone hold up no other', async () => {
  const leaving = new AbortController();
  const left = granite.send('/v1/embeddings', { input: Array(2048).fill('word '.repeat(500)) }, { signal: leaving.signal });
  const short = async () => (await granite.post('/v1/embeddings', { input: 'a' })).data.length;
  assert.deepEqual([await short(), await short()], [1, 1]);
  leaving.abort();
  await assert.rejects(left, { name: 'AbortError' });
  assert.equal(await short(), 1);
});
