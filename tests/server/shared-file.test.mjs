// Several processes on one `chat --session FILE`.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../browser/support/project.mjs';
import { MODELS } from '../browser/support/server.mjs';
import { EMOCHAT, until } from './support.mjs';

const FLAGS = ['--json', '--temperature', '0', '--max-tokens', '4', '--threads', '1', '--model', join(MODELS, 'tiny')];

function said(file) {
  const { messages = [] } = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  return messages.filter(({ role }) => role === 'user').map(({ content }) => content);
}

/** A conversation that stays open. `say` waits for the turn to be saved, and `end` gives the exit status and errors. */
function hold(t, file) {
  const child = spawn(EMOCHAT, ['chat', '--session', file, ...FLAGS], { stdio: ['pipe', 'ignore', 'pipe'] });
  t.after(() => child.kill());
  let errors = '';
  child.stderr.on('data', (text) => (errors += text));
  const closed = once(child, 'close');
  return {
    say: (text) => (child.stdin.write(`${text}\n`), until(() => said(file).includes(text))),
    end: (lines) => (child.stdin.end(lines), closed.then(([status]) => ({ status, errors }))),
  };
}

test("each process goes on from the other's turns", async (t) => {
  const [shared, alone] = [join(await scratch(t), 'chat.json'), join(await scratch(t), 'chat.json')];
  const processes = [hold(t, shared), hold(t, shared)];
  const texts = ['one', 'two', 'three', 'four'];
  for (const [index, text] of texts.entries()) await processes[index % 2].say(text);
  await hold(t, alone).end(texts.join('\n'));
  assert.equal(readFileSync(shared, 'utf8'), readFileSync(alone, 'utf8'));
});

test('turns at the same time are all saved, once', async (t) => {
  const file = join(await scratch(t), 'chat.json');
  const scripts = ['a', 'b', 'c'].map((name) => Array.from({ length: 6 }, (_, turn) => `${name} ${turn}`));
  const ends = await Promise.all(scripts.map((lines) => hold(t, file).end(lines.join('\n'))));
  assert.deepEqual(ends.map(({ status }) => status), [0, 0, 0]);
  for (const lines of scripts) assert.deepEqual(said(file).filter((text) => text[0] === lines[0][0]), lines);
  assert.deepEqual(await readdir(dirname(file)), ['chat.json']);
});

test('a file that was deleted or replaced is not written back', async (t) => {
  const another = JSON.stringify({ format: 'emochat-session', version: 1, messages: [] });
  for (const content of [undefined, another, 'My notes']) {
    const file = join(await scratch(t), 'chat.json');
    const conversation = hold(t, file);
    await conversation.say('secret');
    await (content ? writeFile(file, content) : rm(file));
    const { status, errors } = await conversation.end('more');
    assert.deepEqual([status, existsSync(file) ? readFileSync(file, 'utf8') : undefined], [1, content]);
    assert.match(errors, /chat\.json: It was deleted or replaced/);
  }
});
