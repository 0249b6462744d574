// Conversations on the server and the command line, and their moves between the two.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { scratch } from '../browser/support/project.mjs';
import { MODELS } from '../browser/support/server.mjs';
import { EMOCHAT, serverFor, startServer, until } from './support.mjs';

let server;
before(async () => (server = await startServer('tiny')));
after(() => server.stop());

const GREEDY = { temperature: 0, max_tokens: 4 };
const TURNS = Array.from({ length: 12 }, (_, turn) => `On day ${turn} I saw ${7 * turn} 只猫.`);
const say = (session, text, more) => server.post('/chat', { text, session, ...GREEDY, ...more });
const request = (method, id, body) => server.send(`/sessions/${encodeURIComponent(id)}`, body, { method });
const saved = async (id) => (await request('GET', id)).json();
const said = ({ messages }) => messages.filter(({ role }) => role === 'user').map(({ content }) => content);
const refusal = async (response) => [response.status, (await response.json()).error.code];

function chat(input, ...words) {
  const flags = ['--json', '--temperature', '0', '--max-tokens', '4', '--model', join(MODELS, 'tiny')];
  return spawnSync(EMOCHAT, ['chat', ...words, ...flags], { input, encoding: 'utf8' });
}

test('the first turn starts a session, and every chat endpoint goes on with it', async () => {
  const session = '米娅/1';
  const first = await say(session, 'My name is Mia.', { system: 'Be brief.' });
  const { reply: second } = await server.post('/both', { text: 'I love it.', session, ...GREEDY });
  assert.ok(second.usage.cached_tokens >= first.usage.prompt_tokens);
  await server.post('/ask', { text: 'What is my name?', session, ...GREEDY });
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Go on.' },
  ];
  await (await server.send('/v1/chat/completions', { messages, session, stream: true, ...GREEDY })).text();
  const whole = await saved(session);
  assert.deepEqual(said(whole), ['My name is Mia.', 'I love it.', 'What is my name?', 'Go on.']);
  assert.deepEqual([whole.system, whole.messages[1].content], ['Be brief.', first.reply]);

  assert.equal((await request('DELETE', session)).status, 204);
  assert.deepEqual(await refusal(await request('GET', session)), [404, 'unknown_session']);
});

test('a refused or abandoned request leaves the conversation as it was', async () => {
  const session = 'steady';
  await say(session, 'Hello');
  const before = await saved(session);
  for (const [fields, code] of [
    [{ text: 'word '.repeat(20_000) }, 'context_overflow'],
    [{ system: 'Shout.' }, 'invalid_option'],
    [{ history: [{ role: 'user', content: 'Hi' }] }, 'invalid_option'],
    [{ session: '' }, 'invalid_option'],
  ]) {
    assert.deepEqual(await refusal(await server.send('/chat', { text: 'Hi', session, ...fields })), [400, code]);
  }
  for (const [body, code] of [
    ['{', 'invalid_input'],
    [{ ...before, version: 2 }, 'unsupported_version'],
    [{ ...before, messages: before.messages.slice(1) }, 'invalid_session'],
    [{ window_cap: 1 }, 'invalid_option'],
    [{ sytem: 'Shout.' }, 'invalid_option'],
  ]) {
    assert.deepEqual(await refusal(await request('PUT', session, body)), [400, code]);
  }
  assert.deepEqual(await refusal(await fetch(`${server.url}/sessions/%FF`)), [400, 'invalid_input']);

  const messages = [{ role: 'user', content: 'Never mind' }];
  const stream = await server.send('/v1/chat/completions', { messages, session, stream: true, seed: 1, max_tokens: 4000 });
  await stream.body.cancel();
  await until(async () => (await server.metric('emochat_open_requests')) === 0);
  assert.deepEqual(await saved(session), before);
});

test('PUT starts a session anew, with its settings', async () => {
  await say('reset', 'Hello');
  assert.equal((await request('PUT', 'reset', { system: 'Shout.', compact: true })).status, 204);
  const { system, settings, messages } = await saved('reset');
  assert.deepEqual([system, settings.window_cap, messages], ['Shout.', 200, []]);
});

test('at the limit of open sessions, the least recently used makes room, and its client is told', async (t) => {
  // With no KV to spare, the engine does not work ahead for each of them.
  const crowded = await serverFor(t, 'tiny', '--threads', '1', '--kv-budget-bytes', '1');
  const visit = (session) => crowded.send('/chat', { text: 'Hello', session, ...GREEDY });
  /** Pipelined on one connection, which is many times faster than fetch. */
  const open = async (first, count) => {
    const put = (id, more = '') => `PUT /sessions/${id} HTTP/1.1\r\nhost: localhost\r\n${more}content-length: 2\r\n\r\n{}`;
    const { hostname, port } = new URL(crowded.url);
    const socket = connect(port, hostname);
    socket.write(Array.from({ length: count - 1 }, (_, index) => put(first + index)).join(''));
    socket.write(put(first + count - 1, 'connection: close\r\n'));
    assert.equal((await readAll(socket)).match(/HTTP.1.1 204/g).length, count);
  };
  await visit('regular');
  await visit('gone');
  await open(0, 99_990);
  await visit('regular');
  await open(99_990, 20);
  assert.equal((await visit('newcomer')).status, 200);
  assert.equal((await crowded.send('/sessions/500', { system: 'Shout.' }, { method: 'PUT' })).status, 204);
  const get = (id) => fetch(`${crowded.url}/sessions/${id}`);
  assert.deepEqual([said(await (await get('regular')).json()), (await get('gone')).status], [['Hello', 'Hello'], 404]);
  assert.equal((await get(100)).status, 200);

  const completion = { messages: [{ role: 'user', content: 'Hello' }], session: 'gone', stream: true };
  for (const response of [await visit('gone'), await crowded.send('/v1/chat/completions', completion)]) {
    assert.deepEqual(await refusal(response), [410, 'session_expired']);
  }
  await crowded.send('/sessions/gone', {}, { method: 'PUT' });
  await fetch(`${crowded.url}/sessions/0`, { method: 'DELETE' });
  assert.deepEqual([(await visit('gone')).status, (await visit('0')).status], [200, 200]);
});

test('a conversation moves to the command line and back, across a fold', async (t) => {
  for (const text of TURNS) await say('unmoved', text);
  const file = join(await scratch(t), 'session.json');
  for (const text of TURNS.slice(0, 7)) await say('moved', text);
  await writeFile(file, JSON.stringify(await saved('moved')));
  assert.equal(chat('', TURNS[7], '--session', file).status, 0);
  assert.equal(chat(TURNS.slice(8, 11).join('\r\n\n'), '--session', file).stdout.trim().split('\n').length, 3);
  await request('PUT', 'moved', await readFile(file, 'utf8'));
  await say('moved', TURNS[11]);
  assert.deepEqual(await saved('moved'), await saved('unmoved'));
});

test('the command line goes on past a bad line, and keeps a file that is no session', async (t) => {
  const file = join(await scratch(t), 'session.json');
  const lines = Buffer.concat([Buffer.from(`one\n${'word '.repeat(6000)}\n`), Buffer.from([0xff, 10]), Buffer.from('two')]);
  const { status, stderr } = chat(lines, '--session', file);
  assert.equal(status, 1);
  assert.match(stderr, /context_overflow[^]*not UTF-8/);
  assert.deepEqual(said(JSON.parse(await readFile(file, 'utf8'))), ['one', 'two']);

  await writeFile(file, 'My notes');
  assert.match(chat('', 'Hello', '--session', file).stderr, /session\.json: This is not an exported session/);
  assert.equal(await readFile(file, 'utf8'), 'My notes');
  const nowhere = chat('', 'Hello', '--session', join(file, 'below'));
  assert.deepEqual([nowhere.status, nowhere.stdout], [1, '']);
});

test('sessions side by side under a small budget reply as they do alone', async (t) => {
  const budget = 500_000;
  const tight = await serverFor(t, 'tiny', '--kv-budget-bytes', String(budget));
  const converse = async (host, number) => {
    const session = `crowd-${number}`;
    for (const text of TURNS.slice(0, 3)) await host.post('/chat', { text: `${number}: ${text}`, session, ...GREEDY });
    return (await fetch(`${host.url}/sessions/${session}`)).json();
  };
  const together = await Promise.all(Array.from({ length: 20 }, (_, number) => converse(tight, number)));
  assert.ok((await tight.metric('emochat_kv_bytes')) <= budget);
  for (const [number, whole] of together.entries()) {
    assert.equal(whole.messages.length, 6);
    assert.deepEqual(whole, await converse(server, number));
  }
});
