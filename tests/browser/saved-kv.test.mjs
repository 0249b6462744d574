// The KV of system prompts and stored conversations, from one page to the next.
/* global emochat, folder, kvFiles, inSessions, damaged */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchProfile } from './support/chromium.mjs';
import { host, reload, TINY, until, visit } from './support/page.mjs';

const SYSTEM = 'Answer like a pirate. '.repeat(20);
const GREEDY = { temperature: 0, maxTokens: 4 };

/** Gives the page ways to read and damage what is stored. */
function addHelpers() {
  globalThis.folder = async () => {
    const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
    return (await Array.fromAsync(models.values()))[0];
  };
  globalThis.kvFiles = async () =>
    (await Array.fromAsync((await globalThis.folder())?.values() ?? [])).filter(({ name }) => name.endsWith('.kv'));
  globalThis.inSessions = (act) =>
    new Promise((resolve) => {
      indexedDB.open('emochat').onsuccess = ({ target: { result: database } }) => {
        const transaction = database.transaction('sessions', 'readwrite');
        const request = act(transaction.objectStore('sessions'));
        transaction.oncomplete = () => resolve(request.result);
        database.close();
      };
    });
  globalThis.damaged = async (blob) => {
    const bytes = new Uint8Array(await blob.arrayBuffer());
    bytes[bytes.length >> 1] ^= 1;
    return new Blob([bytes]);
  };
}

test('saved KV', { timeout: 120_000 }, async (t) => {
  const site = await host(t);
  const context = await launchProfile();
  await context.addInitScript(addHelpers);
  const page = await visit(t, context, site.url);
  t.after(() => context.close());

  async function newPage(options) {
    await reload(page);
    await page.evaluate(async (options) => void (globalThis.ai = await emochat.load(options)), { model: TINY, ...options });
  }
  const chat = (system = SYSTEM) => page.evaluate((options) => ai.chat('Hello', options), { ...GREEDY, system });
  const fileNames = () => page.evaluate(async () => (await kvFiles()).map(({ name }) => name));
  const converse = (options, texts) =>
    page.evaluate(
      async ([options, texts, greedy]) => {
        const session = await ai.session(options);
        const replies = [];
        for (const text of texts) replies.push(await session.chat(text, greedy));
        await session.close();
        return replies;
      },
      [options, texts, GREEDY],
    );
  /** A session that starts from its own KV needs no prefix. Its usage would count idle work too. */
  const prefixesUsed = () => page.evaluate(() => ai.metrics().then(({ cacheHits, cacheMisses }) => cacheHits + cacheMisses));
  const storedKv = () =>
    page.evaluate(async () => Object.fromEntries((await inSessions((store) => store.getAll())).map(({ id, kv }) => [id, kv?.size])));

  await t.test('a system prompt is read on the next page, and computed again if it is damaged', async () => {
    await newPage();
    const first = await chat();
    await newPage();
    const second = await chat();
    assert.deepEqual([first.usage.cachedTokens, second.reply], [0, first.reply]);
    assert.ok(second.usage.cachedTokens > 80);

    await reload(page);
    await page.evaluate(async () => {
      const [handle] = await kvFiles();
      await (await damaged(await handle.getFile())).stream().pipeTo(await handle.createWritable());
    });
    await newPage();
    const third = await chat();
    assert.deepEqual([third.usage.cachedTokens, third.reply], [0, first.reply]);
    await newPage();
    assert.equal((await chat()).usage.cachedTokens, second.usage.cachedTokens);
  });

  await t.test('the least recently used file makes room', async () => {
    const [used] = await fileNames();
    await page.evaluate(async () => {
      const writable = await (await (await folder()).getFileHandle('old.kv', { create: true })).createWritable();
      await writable.truncate(128 << 20);
      await writable.close();
    });
    await newPage();
    await chat();
    await chat(`${SYSTEM} Be kind.`);
    const names = await fileNames();
    assert.deepEqual([names.length, names.includes(used), names.includes('old.kv')], [2, true, false]);
  });

  await t.test("a conversation's KV is kept with it, checked, and deleted with it", async () => {
    const texts = ['My parrot is called Polly. '.repeat(30), 'It rained today.', 'What is my parrot called?'];
    const files = await fileNames();
    const expected = await converse({}, texts);
    await converse({ store: 'pets' }, texts.slice(0, 1));
    await newPage();
    const [second] = await converse({ store: 'pets' }, [texts[1]]);
    assert.equal(second.reply, expected[1].reply);
    assert.ok(second.usage.cachedTokens >= expected[0].usage.promptTokens);
    assert.equal(await prefixesUsed(), 0);

    await page.evaluate(async () => {
      const row = await inSessions((store) => store.get('pets'));
      const kv = await damaged(row.kv);
      await inSessions((store) => store.put({ ...row, kv }));
    });
    await newPage();
    assert.equal((await converse({ store: 'pets' }, [texts[2]]))[0].reply, expected[2].reply);
    assert.ok((await prefixesUsed()) > 0);

    // This session stays open, and its KV is written once the engine is idle.
    await page.evaluate(async (greedy) => (globalThis.session = await ai.session({ store: 'open' })).chat('Hello', greedy), GREEDY);
    await until(t, async () => (await storedKv()).open);
    await page.evaluate(async (greedy) => {
      await globalThis.session.chat('Hello again', greedy);
      await Promise.all(['pets', 'open'].map(emochat.deleteSession));
      await globalThis.session.close();
    }, GREEDY);
    assert.deepEqual([await storedKv(), await fileNames()], [{}, files]);
  });

  await t.test('nothing is read or written with caching off', async () => {
    const files = await fileNames();
    await newPage({ cache: false });
    assert.equal((await chat()).usage.cachedTokens, 0);
    await converse({ store: 'uncached', system: `${SYSTEM} Be brief.` }, ['Hello']);
    assert.deepEqual([await storedKv(), await fileNames()], [{ uncached: undefined }, files]);
  });

  await t.test('storage that stalls or is full is no error', async () => {
    await newPage();
    const [{ id }] = await page.evaluate(() => emochat.listModels());
    await page.evaluate((id) => new Promise((held) => navigator.locks.request(`emochat:model:${id}`, () => new Promise(held))), id);
    assert.equal((await chat(`${SYSTEM} Wait.`)).source, 'model');

    await newPage();
    const files = await fileNames();
    const devTools = await context.newCDPSession(page);
    await devTools.send('Storage.overrideQuotaForOrigin', { origin: site.url, quotaSize: 1 });
    assert.equal((await chat(`${SYSTEM} Be quick.`)).source, 'model');
    await devTools.send('Storage.overrideQuotaForOrigin', { origin: site.url });
    assert.deepEqual(await fileNames(), files);
  });

  await t.test('the files go with the model, and a running copy writes no more', async () => {
    await page.evaluate(async () => emochat.deleteModel((await emochat.listModels())[0].id));
    await chat(`${SYSTEM} Be calm.`);
    assert.equal(await page.evaluate(async () => (await folder()) === undefined), true);
  });
});
