// Schemas as libraries write them, on a model with random weights, which nothing else keeps valid.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { faultOf } from '../../bench/schema/validate.mjs';
import { CHECKED, WRITTEN, ZOD } from './library-schemas.mjs';
import { serverFor } from './support.mjs';

const random = await serverFor({ after }, 'tiny');
const ask = (schema, seed, more) => random.post('/chat', { text: 'Hi', schema, seed, max_tokens: 60, ...more });

test("what Zod and Pydantic write is served, and a value that is returned is valid", async (t) => {
  // Ajv warns of each format that it does not know.
  t.mock.method(console, 'warn', () => {});
  const finished = [];
  for (const [name, schema] of Object.entries(WRITTEN)) {
    const { reply, value, error } = await ask(schema, 1);
    if (error) {
      assert.match(error.code, /out_of_tokens|bad_output/, `${name}: ${error.message}`);
      continue;
    }
    assert.equal(faultOf(schema, reply), undefined, `${name}: ${reply}`);
    if (name.startsWith('Zod ')) ZOD[name.slice('Zod '.length)].parse(value);
    finished.push(name);
  }
  assert.ok(finished.length >= 20, `only ${finished} were checked`);
});

test('what no grammar holds is checked at the end, and tried again', async () => {
  for (const [name, schema] of Object.entries(CHECKED)) {
    const answers = await Promise.all([1, 20, 40, 60, 80, 100].map((seed) => ask(schema, seed, { temperature: 100 })));
    const replies = answers.flatMap(({ reply }) => reply ?? []);
    assert.ok(replies.length > 0, `${name}: ${answers[0].error?.message}`);
    for (const reply of replies) assert.equal(faultOf(schema, reply), undefined, `${name}: ${reply}`);
  }
});

test('a value that fails that check is an error which names the place and the keyword', async () => {
  const tags = { type: 'array', items: { const: 1 }, minItems: 2, maxItems: 2, uniqueItems: true };
  const schema = { type: 'object', properties: { tags }, required: ['tags'] };
  const { error } = await ask(schema, 1);
  assert.deepEqual([error.code, /uniqueItems at \/tags/.test(error.message)], ['bad_output', true]);
  const tools = [{ type: 'function', function: { name: 'tag', parameters: schema } }];
  const called = await random.post('/v1/chat/completions', { messages: [{ role: 'user', content: 'Hi' }], tools, tool_choice: 'required' });
  assert.match(called.error.message, /"tag".*uniqueItems at \/tags/);
});

test('a value that keeps nesting is led to its end', async () => {
  const lists = { anyOf: [{ const: 'end' }, { type: 'array', items: { $ref: '#' }, minItems: 1, maxItems: 1 }] };
  const objects = { type: 'object', properties: { a: { $ref: '#' } } };
  // These penalties make the model repeat whatever it begins with.
  const repeating = { max_tokens: 400, presence_penalty: -2, frequency_penalty: -2 };
  for (const schema of [lists, objects]) {
    const answers = await Promise.all(Array.from({ length: 12 }, (_, seed) => ask(schema, seed, repeating)));
    assert.deepEqual(answers.flatMap(({ error }) => error ?? []), []);
    const depth = Math.max(...answers.map(({ reply }) => reply.replace(/[^[{]/g, '').length));
    assert.ok(depth >= 32 && depth <= 34, `the deepest has ${depth} levels`);
  }
});
