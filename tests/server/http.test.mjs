// What the server adds to the engine, on the tiny model.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { request } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { launch } from '../browser/support/chromium.mjs';
import { MODELS, serve } from '../browser/support/server.mjs';
import { EMOCHAT, serverFor, startServer, until } from './support.mjs';

/** A random model all but never ends a reply. */
const LONG = { max_tokens: 4000, seed: 1 };
const longStream = (server, init, options) =>
  server.send('/v1/chat/completions', { messages: [{ role: 'user', content: 'Hi' }], stream: true, ...LONG, ...options }, init);

async function failure(response) {
  const { error } = await response.json();
  return [response.status, error.code, error.message];
}

/** With headers that fetch would not send, and no body: the answer must not wait for one. */
async function headersOnly(server, method, path, headers) {
  const sent = request(server.url + path, { method, headers });
  sent.flushHeaders();
  const [response] = await once(sent, 'response');
  sent.destroy();
  return response.statusCode;
}

test('bad requests get JSON errors that name the cause', async (t) => {
  const server = await serverFor(t, 'tiny');
  for (const [path, body, status, code, cause] of [
    ['/emo', 'text=hello', 400, 'invalid_input', /JSON object/],
    ['/emo', '["hello"]', 400, 'invalid_input', /JSON object/],
    ['/emo', '['.repeat(100_000), 400, 'invalid_input', /JSON object/],
    ['/emo', { txt: 'hello' }, 400, 'invalid_input', /"text"/],
    ['/emo', { text: 5 }, 400, 'invalid_input', /"text".*string/],
    ['/chat', { text: 'Hi', maxTokens: 5 }, 400, 'invalid_option', /maxTokens.*max_tokens/],
    ['/chat', { text: 'Hi', seed: 1, temperature: 'hot' }, 400, 'invalid_option', /value of temperature/],
    ['/chat', { text: 'Hi', ...LONG, deadline_ms: 1 }, 504, 'deadline_exceeded', /./],
    ['/emotion', {}, 404, 'not_found', /\/emo,/],
    ['/health', {}, 405, 'method_not_allowed', /POST/],
  ]) {
    const [gotStatus, gotCode, message] = await failure(await server.send(path, body));
    assert.deepEqual([gotStatus, gotCode], [status, code], message);
    assert.match(message, cause);
  }
  assert.equal(typeof (await server.post('/emo', { text: 'Still here', labels: null })).latency_ms, 'number');
});

test("OpenAI's route honours the penalties and top_k", async (t) => {
  const server = await serverFor(t, 'tiny');
  const common = { seed: 1, max_tokens: 24 };
  const complete = (options) =>
    server.send('/v1/chat/completions', { messages: [{ role: 'user', content: 'Hi' }], ...common, ...options });
  const content = async (options) => (await (await complete(options)).json()).choices[0].message.content;
  const plain = await content({});
  for (const options of [{ top_k: 1 }, { presence_penalty: -2 }, { frequency_penalty: -2 }]) {
    const reply = await content(options);
    assert.notEqual(reply, plain, JSON.stringify(options));
    assert.equal(reply, (await server.post('/chat', { text: 'Hi', ...common, ...options })).reply);
  }
  for (const top_k of [0, -1, null]) assert.equal(await content({ top_k }), plain);
  for (const [options, cause] of [[{ presence_penalty: 2.5 }, /presence/], [{ frequency_penalty: -3 }, /frequency/]]) {
    const [status, code, message] = await failure(await complete(options));
    assert.deepEqual([status, code], [400, 'invalid_option']);
    assert.match(message, cause);
  }
});

test('a body over the limit is refused, with or without a length', async (t) => {
  const server = await serverFor(t, 'tiny');
  assert.equal(await headersOnly(server, 'POST', '/emo', { 'content-length': 2 ** 30 }), 413);

  const sent = request(`${server.url}/emo`, { method: 'POST' });
  sent.write(Buffer.alloc(16 * 2 ** 20 + 1, ' '));
  const [response] = await once(sent, 'response');
  sent.destroy();
  assert.equal(response.statusCode, 413);
});

test('a client that sends its whole body before it reads gets the refusal', async (t) => {
  const { hostname, port } = new URL((await serverFor(t, 'tiny')).url);
  const body = ' '.repeat(48 * 2 ** 20);
  const sized = `content-length: ${body.length}\r\n\r\n${body}`;
  const chunked = `transfer-encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`;
  for (const [path, rest, answer] of [
    ['/emo', sized, /^HTTP.1.1 413 [^]*input_too_large/],
    ['/emo', chunked, /^HTTP.1.1 413 [^]*input_too_large/],
    ['/emotion', sized, /^HTTP.1.1 404 /],
    ['/emo', `origin: http://localhost\r\n${sized}`, /^HTTP.1.1 403 /],
  ]) {
    const socket = connect(port, hostname);
    const head = `POST ${path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n`;
    await new Promise((resolve, reject) => {
      socket.on('error', reject).write(head + rest, (error) => (error ? reject(error) : resolve()));
    });
    assert.match(await text(socket), answer);
  }
});

test('a full queue gives 429, and a disconnect cancels and frees its place', async (t) => {
  const server = await serverFor(t, 'tiny', '--max-queue', '1');
  const starts = [(init) => longStream(server, init), (init) => server.send('/chat', { text: 'Hi', ...LONG }, init)];
  for (const [index, start] of starts.entries()) {
    const client = new AbortController();
    start({ signal: client.signal }).catch(() => {});
    await until(async () => (await server.metric('emochat_open_requests')) === 1);
    const refused = await server.send('/emo', { text: 'Hello' });
    assert.deepEqual([refused.status, refused.headers.get('retry-after')], [429, '1']);

    client.abort();
    await until(async () => (await server.metric('emochat_open_requests')) === 0);
    assert.equal(await server.metric('emochat_unfinished_total{task="chat"}'), index + 1);
    assert.equal((await server.send('/emo', { text: 'Hello' })).status, 200);
  }
});

test('SIGTERM refuses new connections and lets a running reply finish', async (t) => {
  const server = await serverFor(t, 'tiny');
  const stream = await longStream(server, {}, { max_tokens: 400 });
  server.child.kill('SIGTERM');
  await until(() => fetch(`${server.url}/health`).then(() => false, () => true));
  assert.match(await stream.text(), /"finish_reason":"length".*\n\ndata: \[DONE\]\n\n$/);
  assert.equal(await server.exited, 0);
});

test('draining has a limit', async (t) => {
  const server = await serverFor(t, 'tiny', '--drain-seconds', '0');
  const stream = await longStream(server);
  server.child.kill('SIGTERM');
  await assert.rejects(stream.text());
  assert.equal(await server.exited, 1);
});

test('SIGHUP swaps the rules, and keeps the old ones if the new are bad', async (t) => {
  const folder = await mkdtemp(join(tmpdir(), 'emochat-'));
  t.after(() => rm(folder, { recursive: true }));
  const rules = join(folder, 'rules.json');
  await writeFile(rules, '{}');
  const server = await serverFor(t, 'tiny', '--rules', rules);
  const task = async () => (await server.post('/route', { text: 'Where is the secret menu?' })).task;
  assert.equal(await task(), 'chat');
  for (const [content, said] of [['{"reject_patterns": ["secret"]}', /Reloaded/], ['{"reject', /Kept the old rules/]]) {
    await writeFile(rules, content);
    server.child.kill('SIGHUP');
    await until(() => said.test(server.log));
    assert.equal(await task(), 'reject');
  }
});

test('only invited pages can call the server', async (t) => {
  const [invited, stranger, browser] = await Promise.all([serve(), serve(), launch()]);
  t.after(() => Promise.all([invited.close(), stranger.close(), browser.close()]));
  const server = await serverFor(t, 'tiny', '--allow-origin', invited.url, '--allow-host', 'labels.test');
  const page = await browser.newPage();
  const callFrom = async (site, init) => {
    await page.goto(site.url);
    const call = ([url, init]) => fetch(url, init).then((response) => response.status, () => 'blocked');
    return page.evaluate(call, [`${server.url}/emo`, { method: 'POST', body: '{"text":"Hello"}', ...init }]);
  };
  const headers = { 'content-type': 'application/json' };
  assert.equal(await callFrom(invited, { headers }), 200);
  assert.equal(await callFrom(stranger, { headers }), 'blocked');
  // This one needs no preflight, so the browser sends it whatever the server thinks.
  await callFrom(stranger, { mode: 'no-cors' });
  assert.equal(await server.metric('emochat_answered_total{task="emo"}'), 1);

  for (const [host, status] of [['other.test', 403], ['labels.test:8080', 200], ['localhost', 200], ['[::1]:80', 200]]) {
    assert.equal(await headersOnly(server, 'GET', '/health', { host }), status, host);
  }
});

test('the metrics pass promtool, count what happened, and hold no text', async (t) => {
  const server = await serverFor(t, 'tiny');
  const check = (input) => {
    const env = { PATH: [join(MODELS, '../tools/bin'), process.env.PATH].join(delimiter) };
    const { status, stderr, error } = spawnSync('promtool', ['check', 'metrics'], { input, env, encoding: 'utf8' });
    assert.equal(status, 0, error ? 'Run scripts/install-promtool.sh first.' : stderr);
  };
  check(await server.metrics());
  await server.post('/emo', { text: 'marzipan' });
  await server.post('/emo', { text: 'marzipan' });
  const { latency_ms } = await server.post('/chat', { text: 'marzipan', max_tokens: 5, seed: 1 });
  await server.post('/ask', { text: '???' });
  check(await server.metrics());
  assert.equal(await server.metric('emochat_answered_total{task="emo"}'), 2);
  assert.equal(await server.metric('emochat_request_seconds{task="chat",quantile="0.5"}'), latency_ms / 1000);
  assert.equal(await server.metric('emochat_rejected_total'), 1);
  assert.doesNotMatch((await server.metrics()) + server.log, /marzipan/);
});

test("the server's labels apply unless a request brings its own", async (t) => {
  const server = await serverFor(t, 'tiny', '--labels', 'a,b,c');
  const labels = async (options) => Object.keys((await server.post('/emo', { text: 'Hello', ...options })).scores);
  assert.deepEqual(await labels({}), ['a', 'b', 'c']);
  assert.deepEqual(await labels({ labels: ['x', 'y'] }), ['x', 'y']);
});

test('a server that cannot start says why', async (t) => {
  await assert.rejects(startServer('./no-such-model'), /ended with 1: .*no-such-model/);
  await assert.rejects(startServer('tiny', '--labels', 'one'), /ended with 1: .*labels/);
  const { url } = await serverFor(t, 'tiny');
  const second = spawnSync(EMOCHAT, ['serve', '--port', new URL(url).port], { encoding: 'utf8' });
  assert.match(second.stderr, /Cannot listen on port .*--port/);
});

test('half an emoji is read as U+FFFD, and whole ones and escaped backslashes as they are', async (t) => {
  const server = await serverFor(t, 'tiny');
  const scores = async (json) => (await server.post('/emo', `{"text":"${json}"}`)).scores;
  const expected = await scores('\ufffd a 😀 \ufffd\ufffd \\u005cud83d');
  assert.ok(expected.positive > 0);
  assert.deepEqual(await scores(String.raw`\ud83d a \ud83d\ude00 \ude00\uD83D \\ud83d`), expected);
});
