// What a session keeps and drops: shared stores, streams, deadlines, and what crosses to the worker.
/* global emochat, failure, say, said, stored, warnings */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchProfile } from './support/chromium.mjs';
import { host, TINY, visit } from './support/page.mjs';

/** Loads the model, and gives the page short ways to hold a conversation and to read what was said in it. */
async function prepare(model) {
  globalThis.warnings = [];
  globalThis.ai = await emochat.load({ model, onWarning: ({ code }) => warnings.push(code) });
  globalThis.SHORT = { temperature: 0, maxTokens: 8 };
  globalThis.say = (session, text, options) => session.chat(text, { ...globalThis.SHORT, ...options });
  globalThis.said = async (session) =>
    JSON.parse(await session.export()).messages.flatMap(({ role, content }) => (role === 'user' ? [content] : []));
  globalThis.stored = async (store) => said(await ai.session({ store }));
}

test('conversations', { timeout: 300_000 }, async (t) => {
  const site = await host(t);
  const context = await launchProfile();
  const tabs = [await visit(t, context, site.url), await visit(t, context, site.url)];
  t.after(() => context.close());
  for (const tab of tabs) await tab.evaluate(prepare, TINY);
  const [page, other] = tabs;
  const openIn = (tab, store) => tab.evaluate(async (store) => void (globalThis.held = await ai.session({ store })), store);
  const sayIn = (tab, text) => tab.evaluate((text) => say(globalThis.held, text), text);

  await t.test("a stale tab goes on from the other tab's turns", async () => {
    for (const tab of tabs) await openIn(tab, 'shared');
    for (const [tab, text] of [[page, 'one'], [page, 'two'], [other, 'three'], [page, 'four']]) await sayIn(tab, text);
    const [together, alone] = await other.evaluate(async () => {
      const alone = await ai.session();
      for (const text of ['one', 'two', 'three', 'four']) await say(alone, text);
      return [await (await ai.session({ store: 'shared' })).export(), await alone.export()];
    });
    assert.deepEqual(JSON.parse(together), JSON.parse(alone));
  });

  await t.test('turns at the same time are all stored, once', async () => {
    const texts = await page.evaluate(async () => {
      const sessions = await Promise.all(['a', 'b', 'c'].map(() => ai.session({ store: 'busy' })));
      await Promise.all(sessions.flatMap((session, index) => [say(session, `${index} first`), say(session, `${index} second`)]));
      return stored('busy');
    });
    for (const index of [0, 1, 2]) {
      assert.deepEqual(texts.filter((text) => text.startsWith(index)), [`${index} first`, `${index} second`]);
    }
  });

  await t.test('a turn that could not be stored is merged with the next', async () => {
    for (const tab of tabs) await openIn(tab, 'flaky');
    const warned = await page.evaluate(async () => {
      indexedDB.open = () => AbortSignal.abort().throwIfAborted();
      await say(globalThis.held, 'unsaved').finally(() => delete indexedDB.open);
      return warnings.splice(0);
    });
    await sayIn(other, 'theirs');
    await sayIn(page, 'saved');
    assert.deepEqual([warned, await page.evaluate(() => stored('flaky'))], [['storage_failed'], ['theirs', 'unsaved', 'saved']]);
  });

  await t.test('from: null goes on from the store', async () => {
    const texts = await page.evaluate(async () => {
      await say(await ai.session({ store: 'null' }), 'one');
      return [await said(await ai.session({ store: 'null', from: null })), await stored('null')];
    });
    assert.deepEqual(texts, [['one'], ['one']]);
  });

  await t.test('a deleted or replaced conversation is not written back', async () => {
    const result = await page.evaluate(async () => {
      const isListed = async (name) => (await emochat.listSessions()).some(({ id }) => id === name);
      const [idle, busy, replaced] = await Promise.all(['idle', 'running', 'replaced'].map((store) => ai.session({ store })));
      for (const session of [idle, busy, replaced]) await say(session, 'secret');
      await emochat.deleteSession('idle');
      await say(idle, 'after');
      await say(idle, 'later');
      await say(busy, 'during', { onText: () => emochat.deleteSession('running') });
      const fresh = await ai.session();
      await say(fresh, 'imported');
      await ai.session({ store: 'replaced', from: await fresh.export() });
      await say(replaced, 'after');
      const listed = [await isListed('idle'), await isListed('running')];
      return { listed, replacement: await stored('replaced'), held: await said(idle), warned: warnings.splice(0) };
    });
    assert.deepEqual(result, {
      listed: [false, false],
      replacement: ['imported'],
      held: ['secret', 'after', 'later'],
      warned: Array(3).fill('session_deleted'),
    });
  });

  await t.test('reopening applies its options, and refuses bad ones', async () => {
    const { refused, saved } = await page.evaluate(async (store) => {
      await say(await ai.session({ store, system: 'Be brief.', memory: 'recall' }), 'one');
      await ai.session({ store, system: 'Shout.', compact: true });
      const refused = [];
      for (const bad of [{ sytem: 'Whisper.' }, { windowCap: 1 }]) refused.push(await failure(ai.session({ store, ...bad })));
      return { refused, saved: JSON.parse(await (await ai.session({ store })).export()) };
    }, 'options');
    assert.deepEqual(refused.map(({ code }) => code), ['invalid_option', 'invalid_option']);
    assert.match(refused[0].message, /sytem/);
    assert.deepEqual(
      [saved.system, saved.settings, saved.messages.length],
      ['Shout.', { memory: 'recall', window_floor: 200, window_cap: 200 }, 2],
    );
  });

  await t.test('a stream that is aborted or left is dropped, even if the model has finished it', async () => {
    const { texts, saved, expected } = await page.evaluate(async () => {
      const [session, calm] = [await ai.session({ store: 'slow' }), await ai.session()];
      const texts = [];
      for (const way of ['abort', 'leave', 'leave unread']) {
        const controller = new AbortController();
        const stream = session.stream(way, { ...globalThis.SHORT, signal: controller.signal });
        if (way !== 'leave unread') await stream.next();
        // An export waits for the model to finish.
        await session.export();
        await (way === 'abort' ? controller.abort() : stream.return());
        texts.push(...(await said(session)), ...(await stored('slow')));
      }
      await Array.fromAsync(session.stream('read', globalThis.SHORT));
      await say(calm, 'read');
      return { texts, saved: await (await ai.session({ store: 'slow' })).export(), expected: await calm.export() };
    });
    assert.deepEqual([texts, saved], [[], expected]);
  });

  await t.test('an unread stream holds its place, and holds nothing up', async () => {
    const { texts, streamed, messages } = await page.evaluate(async () => {
      const session = await ai.session({ store: 'unread' });
      const stream = session.stream('first', globalThis.SHORT);
      await say(session, 'second');
      const streamed = (await Array.fromAsync(stream)).join('');
      session.stream('last', globalThis.SHORT);
      await session.close();
      return { texts: await stored('unread'), streamed, ...JSON.parse(await session.export()) };
    });
    assert.deepEqual([texts, streamed], [['first', 'second', 'last'], messages[1].content]);
  });

  await t.test('a deadline counts the wait behind earlier turns', async () => {
    const result = await page.evaluate(async () => {
      const [session, controller] = [await ai.session(), new AbortController()];
      // A random model all but never ends a reply.
      const long = failure(session.chat('long', { seed: 1, maxTokens: 4000, signal: controller.signal }));
      const late = await Promise.all([
        failure(say(session, 'late', { deadlineMs: 20 })),
        failure(session.stream('late', { ...globalThis.SHORT, deadlineMs: 20 }).next()),
      ]);
      const patient = say(session, 'patient', { deadlineMs: 1e11 });
      controller.abort();
      await patient;
      const negative = await failure(say(session, 'never', { deadlineMs: -1 }));
      return { codes: [await long, ...late, negative].map(({ code }) => code), texts: await said(session) };
    });
    assert.deepEqual(result, {
      codes: ['AbortError', 'deadline_exceeded', 'deadline_exceeded', 'invalid_option'],
      texts: ['patient'],
    });
  });

  await t.test("a turn's messages to and from the worker do not grow with the transcript", async () => {
    const [short, long] = await page.evaluate(async () => {
      const post = Worker.prototype.postMessage;
      let characters;
      const count = ({ data }) => (characters += JSON.stringify(data).length);
      Worker.prototype.postMessage = function (data) {
        count({ data });
        this.addEventListener('message', count);
        post.call(this, data);
      };
      const sizes = [];
      for (const turns of [20, 500]) {
        const pair = ['user', 'assistant'].map((role) => ({ role, content: 'On that day it rained. '.repeat(4) }));
        const from = JSON.stringify({ format: 'emochat-session', version: 1, messages: Array(turns).fill(pair).flat() });
        const session = await ai.session({ from, memory: 'none', store: `${turns} turns` });
        characters = 0;
        await session.prefill('Hel');
        for (const text of ['Hello', 'Goodbye']) await say(session, text);
        sizes.push({ characters, turns: (await said(session)).length });
      }
      Worker.prototype.postMessage = post;
      return sizes;
    });
    assert.deepEqual([short.turns, long.turns], [22, 502]);
    assert.ok(short.characters > 0 && long.characters < 1.2 * short.characters, `${short.characters}, ${long.characters}`);
  });
});
