// The server on the real model.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import OpenAI from 'openai';
import { CASES_MODEL, checkCases } from '../cases.mjs';
import { startServer } from './support.mjs';

let server, openai;
before(async () => {
  server = await startServer(CASES_MODEL);
  openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: 'unused', maxRetries: 0 });
});
after(() => server.stop());

const user = (content) => ({ role: 'user', content });
const FRANCE = { model: 'any', messages: [user('What is the capital of France?')], temperature: 0, stop: ['.'] };

test('the table of cases', (t) =>
  checkCases(t, (name, input, options) =>
    name === 'emoBatch'
      ? server.post('/emo/batch', { texts: input, ...options })
      : server.post(`/${name}`, { text: input, ...options }),
  ));

test("OpenAI's client gets the same reply whole, streamed and from /chat", async () => {
  const own = await server.post('/chat', { text: FRANCE.messages[0].content, temperature: 0, stop: ['.'] });
  const whole = await openai.chat.completions.create(FRANCE);
  assert.equal(whole.choices[0].message.content, own.reply);
  assert.equal(whole.usage.total_tokens, own.usage.prompt_tokens + own.usage.completion_tokens);

  // The client's own helper rebuilds the completion from the chunks, and refuses malformed ones.
  const stream = openai.chat.completions.stream({ ...FRANCE, stream_options: { include_usage: true } });
  const pieces = [];
  stream.on('content', (piece) => pieces.push(piece));
  const streamed = await stream.finalChatCompletion();
  assert.ok(pieces.length > 1);
  assert.equal(pieces.join(''), own.reply);
  assert.equal(streamed.choices[0].finish_reason, 'stop');
  assert.equal(streamed.usage.completion_tokens, own.usage.completion_tokens);
});

test('earlier messages and the system prompt reach the model', async () => {
  const history = [user('My name is Zelda.'), { role: 'assistant', content: 'Hello, Zelda!' }];
  const question = 'What is my name?';
  const messages = [{ role: 'developer', content: 'Be brief.' }, ...history, user([{ type: 'text', text: question }])];
  const { choices, usage } = await openai.chat.completions.create({ ...FRANCE, messages, max_completion_tokens: 12 });
  const own = await server.post('/chat', { text: question, system: 'Be brief.', history, temperature: 0, max_tokens: 12, stop: ['.'] });
  assert.match(choices[0].message.content, /Zelda/);
  assert.deepEqual([choices[0].message.content, usage.prompt_tokens], [own.reply, own.usage.prompt_tokens]);
});

test("OpenAI's limits and stops apply, and its hints are let through", async () => {
  const choice = async (fields) => (await openai.chat.completions.create({ ...FRANCE, ...fields })).choices[0];
  assert.equal((await choice({ max_completion_tokens: 2, user: 'u', n: 1, stop: null })).finish_reason, 'length');
  assert.equal((await choice({ stop: ' is' })).message.content, 'The capital of France');
  assert.equal((await openai.models.list()).data[0].id, (await (await fetch(`${server.url}/health`)).json()).model);
});

test("errors arrive as the client's own, with our code, also when streaming", async () => {
  for (const [fields, code] of [
    [{ n: 2 }, 'invalid_option'],
    [{ tools: [{ type: 'function', function: {} }] }, 'invalid_option'],
    [{ messages: [] }, 'invalid_input'],
    [{ messages: [user([{ type: 'image_url', image_url: { url: 'data:,' } }])] }, 'invalid_input'],
    [{ messages: [user('word '.repeat(20_000))], stream: true }, 'context_overflow'],
  ]) {
    await assert.rejects(openai.chat.completions.create({ ...FRANCE, ...fields }), { status: 400, code });
  }
});
