// Schemas and ai.fetch in Chromium, on Granite.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { build } from 'esbuild';
import { CLIENTS, EXPECTED } from '../server/clients.mjs';
import { serverFor } from '../server/support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { indexedShop } from './search-support.mjs';
import { host, visit } from './support/page.mjs';
import { ROOT } from './support/server.mjs';
/* global emochat, failure, libraries */

const SCHEMA = {
  type: 'object',
  properties: {
    people: { type: 'array', items: { type: 'object', properties: { name: { type: 'string', 'x-quote': true } }, required: ['name'] } },
    mood: { enum: ['happy', 'sad'] },
  },
  required: ['people', 'mood'],
};
const TEXT = 'Celebrated with Priya';

const bundled = await build({ entryPoints: [join(ROOT, 'tests/server/clients.mjs')], bundle: true, format: 'esm', write: false });
const { index } = await indexedShop({ after });
const server = await host({ after }, { isolated: true, mounts: { '/index/': index }, files: { '/clients.js': bundled.outputFiles[0].text } });
const context = await launchProfile();
const page = await visit({ after }, context, server.url);
after(() => context.close());
await page.evaluate(async () => {
  globalThis.libraries = await import('/clients.js');
  globalThis.ai = await emochat.load({ model: '/models/granite-4.0-350m', embedder: '/index/', cache: false });
});

test('the grammars are fetched by the first schema, and again if that failed', async () => {
  const fetched = () => server.requests.some(({ path }) => path.includes('grammar'));
  await page.evaluate(() => ai.fetch('/v1/chat/completions', { method: 'POST', body: '{"messages":[{"role":"user","content":"Hi"}],"max_tokens":2}' }));
  assert.ok(!fetched());
  const mend = server.fault(/grammar/, { status: 404 });
  assert.equal((await page.evaluate((schema) => failure(ai.chat('Hi', { schema })), SCHEMA)).code, 'download_failed');
  mend();
});

test('a reply fits its schema whole, streamed and in a session, as it does natively', async (t) => {
  const { whole, pieces, turn, codes } = await page.evaluate(
    async ([text, schema]) => {
      const pieces = [];
      const whole = await ai.chat(text, { schema });
      for await (const piece of ai.stream(text, { schema })) pieces.push(piece);
      const failures = [{ schema, maxTokens: 3 }, { schema: { unevaluatedItems: false } }, { schema: 5 }].map((options) => failure(ai.chat(text, options)));
      const codes = (await Promise.all(failures)).map(({ code }) => code);
      return { whole, pieces, codes, turn: await (await ai.session()).chat(text, { schema }) };
    },
    [TEXT, SCHEMA],
  );
  assert.deepEqual(whole.value, { people: [{ name: 'Priya' }], mood: 'happy' });
  assert.deepEqual([pieces.join(''), pieces.length > 1], [whole.reply, true]);
  assert.deepEqual(turn.value, JSON.parse(turn.reply));
  assert.deepEqual(codes, ['out_of_tokens', 'invalid_option', 'invalid_option']);
  assert.equal((await (await serverFor(t, 'granite-4.0-350m')).post('/chat', { text: TEXT, schema: SCHEMA })).reply, whole.reply);
});

test('the clients get embeddings, from an embedder that is fetched by the first request for them', async () => {
  assert.ok(!server.requests.some(({ path }) => /search|encoder|^\/index\//.test(path)));
  const mend = server.fault(/index\.json/, { status: 404 });
  const errorFor = (input) =>
    page.evaluate(async (input) => (await (await ai.fetch('/v1/embeddings', { method: 'POST', body: JSON.stringify({ input }) })).json()).error, input);
  assert.equal((await errorFor('a')).code, 'download_failed');
  mend();
  assert.deepEqual(await page.evaluate(() => libraries.embeddingsMakeSense({ fetch: ai.fetch })), [true, true, true]);
  assert.match((await errorFor([[9906]])).message, /check_embedding_ctx_length/);
});

test('what the grammar cannot hold is checked on the finished value', async () => {
  const { code, message } = await page.evaluate(() => failure(ai.chat('Hi', { schema: { type: 'string', pattern: '^(?!a)a$' } })));
  assert.deepEqual([code, /pattern/.test(message)], ['bad_output', true]);
});

for (const name of Object.keys(CLIENTS)) {
  test(`${name} streams, calls a tool and gets JSON with the network off`, { timeout: 180_000 }, async () => {
    await context.setOffline(true);
    assert.deepEqual(await page.evaluate(async (name) => libraries.gist(await libraries.CLIENTS[name]({ fetch: ai.fetch })), name), EXPECTED);
  });
}

test("fetch gives the server's statuses, and a reader that leaves stops the reply", async () => {
  const outcome = await page.evaluate(async () => {
    const post = (body, init) => ai.fetch('/v1/chat/completions', { method: 'POST', body: JSON.stringify(body), ...init });
    const story = { messages: [{ role: 'user', content: 'Write a long story.' }], adapter: false, stream: true };
    const overflow = await post({ ...story, messages: [{ role: 'user', content: 'word '.repeat(5000) }] });
    await (await post(story)).body.cancel();
    const leaving = new AbortController();
    const left = await post(story, { signal: leaving.signal });
    leaving.abort();
    return {
      statuses: [overflow.status, (await post({})).status, (await ai.fetch('/v1/images')).status],
      overflow: (await overflow.json()).error.code,
      model: (await (await ai.fetch(new Request('/v1/models'))).json()).data[0].id === ai.info.model,
      retrieved: (await (await ai.fetch('/v1/models/any')).json()).id === ai.info.model,
      retry: (await post({ ...story, stream: false, deadline_ms: 1 })).headers.get('x-should-retry'),
      aborted: (await failure(left.body.getReader().read())).code,
      queued: (await ai.metrics()).queued,
    };
  });
  assert.deepEqual(outcome, { statuses: [400, 400, 404], overflow: 'context_overflow', model: true, retrieved: true, retry: 'false', aborted: 'AbortError', queued: 0 });
});
