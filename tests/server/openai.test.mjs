// What OpenAI's clients expect beyond a chat completion: keys, retries, models and responses.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, streamText } from 'ai';
import OpenAI from 'openai';
import { serverFor, startServer } from './support.mjs';

const server = await serverFor({ after }, 'tiny');
const baseURL = `${server.url}/v1`;
const client = new OpenAI({ baseURL, apiKey: 'unused' });
const user = (content) => ({ role: 'user', content });
const FEW = { model: 'any', seed: 1, max_output_tokens: 8 };

test('a request that passed its own deadline is not sent again', async () => {
  let sent = 0;
  const counting = new OpenAI({ baseURL, apiKey: 'unused', fetch: (...request) => (sent++, fetch(...request)) });
  await assert.rejects(counting.chat.completions.create({ model: 'any', messages: [user('word '.repeat(500))], deadline_ms: 1 }), { status: 504 });
  assert.equal(sent, 1);
});

test('the model is found under any name', async () => {
  const [listed] = (await client.models.list()).data;
  for (const name of [listed.id, 'any', 'owner/name']) assert.deepEqual(await client.models.retrieve(name), listed);
});

test('with a key, only /health and a preflight need none', async (t) => {
  const origin = 'https://example.com';
  const locked = await serverFor(t, 'tiny', '--api-key', 'sesame', '--allow-origin', origin);
  const status = async (path, init) => (await fetch(locked.url + path, init)).status;
  const preflight = { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'POST' } };
  assert.deepEqual([await status('/health'), await status('/emo', preflight)], [200, 200]);
  for (const path of ['/metrics', '/sessions/a', '/v1/models', '/nowhere']) assert.equal(await status(path), 401, path);
  const models = (apiKey) => new OpenAI({ baseURL: `${locked.url}/v1`, apiKey }).models.list();
  await assert.rejects(models('sesam'), { status: 401, code: 'invalid_api_key' });
  assert.equal((await models('sesame')).data.length, 1);
});

test('the key also comes from EMOCHAT_API_KEY, and an empty one is refused', async (t) => {
  process.env.EMOCHAT_API_KEY = 'sesame';
  const locked = await serverFor(t, 'tiny').finally(() => delete process.env.EMOCHAT_API_KEY);
  const status = async (headers) => (await fetch(`${locked.url}/metrics`, { headers })).status;
  assert.deepEqual([await status(), await status({ authorization: 'bearer sesame' })], [401, 200]);
  await assert.rejects(startServer('tiny', '--api-key', ''), /empty/);
});

test('token ids for embeddings are refused with the setting that sends text', async () => {
  for (const input of [[9906, 1917], [[9906], [1917]]]) {
    await assert.rejects(client.embeddings.create({ model: 'any', input }), { status: 400, message: /check_embedding_ctx_length=False/ });
  }
});

test("the server's context has room for a client's tools, as far as the model's has", async (t) => {
  const granite = await serverFor(t, 'granite-4.0-350m');
  const { error } = await granite.post('/v1/chat/completions', { messages: [user('word '.repeat(20_000))] });
  assert.match(error.message, /context holds 16384/);
});

test('a response is the chat completion of the same messages, whole or streamed', async () => {
  const messages = [{ role: 'system', content: 'Be brief.' }, user('Hi')];
  const { choices, usage } = await client.chat.completions.create({ ...FEW, max_tokens: 8, messages });
  const request = { ...FEW, instructions: 'Be brief.', input: [user([{ type: 'input_text', text: 'Hi' }])] };
  const whole = await client.responses.create(request);
  assert.deepEqual(
    [whole.output_text, whole.status, whole.incomplete_details, whole.usage.total_tokens],
    [choices[0].message.content, 'incomplete', { reason: 'max_output_tokens' }, usage.total_tokens],
  );
  const events = [];
  for await (const event of await client.responses.create({ ...request, stream: true })) events.push(event);
  assert.deepEqual(
    [...new Set(events.map(({ type }) => type.replace('response.', '')))],
    ['created', 'in_progress', 'output_item.added', 'content_part.added', 'output_text.delta', 'output_text.done', 'content_part.done', 'output_item.done', 'incomplete'],
  );
  assert.deepEqual(events.map((event) => event.sequence_number), [...events.keys()]);
  assert.equal(events.map(({ delta }) => delta ?? '').join(''), whole.output_text);
});

test('a failure after a response has begun is thrown by the client', async () => {
  const schema = { type: 'array', items: { type: 'boolean' }, minItems: 50 };
  const stream = client.responses.stream({ ...FEW, input: 'Hi', text: { format: { type: 'json_schema', name: 'list', schema } } });
  await assert.rejects(stream.finalResponse(), /not finished/);
});

test("the AI SDK's second turn has the first reply, which it sends as an id", async () => {
  const model = createOpenAI({ baseURL, apiKey: 'unused' })('any');
  const first = streamText({ model, prompt: 'Hi', maxOutputTokens: 16 });
  const tokensAfter = async (...said) =>
    (await generateText({ model, messages: [user('Hi'), ...said, user('Go on')], maxOutputTokens: 16 })).usage.inputTokens;
  const { messages } = await first.response;
  assert.equal(await tokensAfter(...messages), await tokensAfter({ role: 'assistant', content: await first.text }));
});

test('what needs a stored response is refused by name', async () => {
  const { id, output } = await client.responses.create({ ...FEW, input: 'Hi', store: false });
  for (const [fields, param, message] of [
    [{ input: 'Hi', previous_response_id: id }, 'previous_response_id', /whole conversation/],
    [{ input: [{ type: 'item_reference', id: output[0].id }, user('Hi')] }, 'input', /store: false/],
    [{ input: [{ type: 'web_search_call' }] }, 'input', /web_search_call/],
    [{ input: [] }, 'input', /"input" must end/],
  ]) {
    await assert.rejects(client.responses.create({ ...FEW, ...fields }), { status: 400, param, message });
  }
});
