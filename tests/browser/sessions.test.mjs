// Long conversations in the browser. Aborts, crashes, storage and flat memory are in calls.test.mjs.
/* global emochat, failure */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { serverFor } from '../server/support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { host, reload, TINY, visit } from './support/page.mjs';

const GREEDY = { temperature: 0, maxTokens: 4 };
const THINGS = ['parrot', 'bicycle', 'teacher', 'village', 'garden', '小猫'];
const remark = (_, turn) => {
  if (turn < THINGS.length) return `My ${THINGS[turn]} is called Number${turn}.`;
  return turn % 4 ? `On day ${turn} it rained.` : `What is my ${THINGS[turn % THINGS.length]} called?`;
};
const TURNS = Array.from({ length: 50 }, remark);

test('sessions', { timeout: 300_000 }, async (t) => {
  const site = await host(t);
  const context = await launchProfile();
  const page = await visit(t, context, site.url);
  t.after(() => context.close());
  const load = () => page.evaluate(async (model) => void (globalThis.ai = await emochat.load({ model })), TINY);
  await load();

  /** Gives each turn's usage, and the export. */
  const converse = (options, texts, { prefill = false } = {}) =>
    page.evaluate(
      async ([options, texts, prefill, greedy]) => {
        const session = await ai.session(options);
        const usages = [];
        for (const text of texts) {
          if (prefill) await session.prefill(text);
          usages.push((await session.chat(text, greedy)).usage);
        }
        await session.close();
        return { usages, saved: await session.export() };
      },
      [options, texts, prefill, GREEDY],
    );

  await t.test('a long chat keeps its system prompt, its bound and its transcript', async () => {
    const system = 'Answer like a pirate. '.repeat(60);
    const [long, short] = [await converse({ system, compact: true }, TURNS), await converse({ compact: true }, TURNS)];
    const systemTokens = 300;
    assert.ok(long.usages.every(({ promptTokens }) => promptTokens > systemTokens));
    assert.ok(long.usages.slice(1).every(({ cachedTokens }) => cachedTokens > systemTokens));
    assert.ok(short.usages.every(({ promptTokens }) => promptTokens <= 200));
    const { system: kept, messages } = JSON.parse(long.saved);
    assert.deepEqual([kept, messages.filter(({ role }) => role === 'user').map(({ content }) => content)], [system, TURNS]);
  });

  await t.test('a prefill leaves one token to compute, and changes nothing', async () => {
    const [typed, pasted] = [await converse({}, TURNS.slice(0, 13), { prefill: true }), await converse({}, TURNS.slice(0, 13))];
    assert.ok(typed.usages.every(({ promptTokens, cachedTokens }) => promptTokens === cachedTokens + 1));
    assert.equal(typed.saved, pasted.saved);
  });

  await t.test('with each memory, a conversation moves to the server and back unchanged', async (t) => {
    const server = await serverFor(t, 'tiny');
    for (const memory of ['recall', 'summary', 'attention', 'mix', 'none']) {
      const options = { memory, windowFloor: 256, windowCap: 384 };
      await server.send('/sessions/moved', (await converse(options, TURNS.slice(0, 7))).saved, { method: 'PUT' });
      for (const text of TURNS.slice(7, 14)) await server.post('/chat', { text, session: 'moved', temperature: 0, max_tokens: 4 });
      const from = await (await fetch(`${server.url}/sessions/moved`)).text();
      const [moved, unmoved] = [await converse({ from }, TURNS.slice(14, 21)), await converse(options, TURNS.slice(0, 21))];
      assert.equal(moved.saved, unmoved.saved);
    }
  });

  await t.test('a stored session keeps its settings and its folds over a reload', async () => {
    const options = { memory: 'mix', compact: true };
    await converse({ ...options, store: 'long' }, TURNS.slice(0, 9));
    await reload(page);
    await load();
    const resumed = await converse({ store: 'long' }, TURNS.slice(9, 13));
    assert.equal(resumed.saved, (await converse(options, TURNS.slice(0, 13))).saved);
  });

  await t.test('an export of version 1 opens whole, and a bad one spares what is stored', async () => {
    const from = readFileSync(new URL('../fixtures/session-v1.json', import.meta.url), 'utf8');
    await converse({ from, store: 'old' }, []);
    const refused = [{ from: from.slice(0, 200), store: 'old' }, { memory: 'perfect' }, { windowCap: 1 }, { windowFloor: -1 }];
    const codes = await page.evaluate((all) => Promise.all(all.map(async (each) => (await failure(ai.session(each))).code)), refused);
    assert.deepEqual(codes, ['invalid_session', 'invalid_option', 'invalid_option', 'invalid_option']);
    assert.deepEqual(JSON.parse((await converse({ store: 'old' }, [])).saved), JSON.parse(from));
  });
});
