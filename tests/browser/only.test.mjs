// Loading only what labels need: `load({ only: 'emo' })`, and the badge that asks for it.
/* global emochat, failure */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { loadState, send } from './app-support.mjs';
import { FIELD, openPage } from './elements-support.mjs';
import { fetchedParts, FOLDER, MANIFEST, namesOf, nextVersion, sizeOf } from './only-support.mjs';
import { launch } from './support/chromium.mjs';
import { ggufOf, host, TINY, visit } from './support/page.mjs';
import { ROOT } from './support/server.mjs';

const browser = await launch();
after(() => browser.close());

const { parts: WHOLE, emo: CUT } = MANIFEST;
const BOTH = [...new Map([...WHOLE, ...CUT].map((part) => [part.name, part])).values()];
const ONLY = { only: 'emo' };

describe('load', { timeout: 120_000 }, () => {
  async function setUp(t) {
    const server = await host(t, { mounts: { '/m/': FOLDER } });
    const page = await visit(t, browser, server.url);
    const use = (options) =>
      page.evaluate(
        async (options) => {
          const loading = emochat.load(options);
          const ai = await loading.catch(() => undefined);
          if (!ai) return failure(loading);
          const scores = (await ai.emoBatch(['Lovely', '太慢了'])).map((each) => each.scores);
          const { code } = await failure(ai.chat('Hi', { maxTokens: 1 }));
          await ai.dispose();
          return { scores, chat: code, cached: ai.info.cached, name: ai.info.model };
        },
        { model: '/m/', ...options },
      );
    const size = (options) => page.evaluate((options) => emochat.modelSize('/m/', options), options);
    const stored = async () => (await page.evaluate(() => emochat.listModels())).map((each) => [each.bytes, each.complete]);
    return { server, page, use, size, stored };
  }

  test('fetches the cut alone, then only the rest for chat, and both work offline', async (t) => {
    const { server, page, use, size, stored } = await setUp(t);
    assert.deepEqual(await size(ONLY), { bytes: sizeOf(CUT), cached: false });
    const cut = await use(ONLY);
    assert.deepEqual([cut.chat, fetchedParts(server)], ['emo_only_model', namesOf(CUT)]);
    assert.deepEqual([(await size(ONLY)).cached, await size()], [true, { bytes: sizeOf(WHOLE), cached: false }]);
    assert.deepEqual(await stored(), [[sizeOf(CUT), true]]);
    const reconnect = server.fault(/^\/m\//, { status: 403 });
    assert.deepEqual(await use(ONLY), { ...cut, cached: true });
    assert.equal((await use()).code, 'download_failed');
    reconnect();

    const whole = await use();
    assert.deepEqual([whole.chat, whole.scores, fetchedParts(server)], ['no failure', cut.scores, namesOf(BOTH)]);
    assert.deepEqual(await stored(), [[sizeOf(WHOLE), true]]);
    server.fault(/^\/m\//, { status: 403 });
    for (const options of [ONLY, {}]) assert.deepEqual(await use(options), { ...whole, cached: true });
    await page.evaluate(() => emochat.deleteModel(`${location.origin}/m/`));
    assert.deepEqual(await stored(), []);
  });

  test('a stored whole model serves it with no download', async (t) => {
    const { server, use, size } = await setUp(t);
    await use();
    assert.deepEqual(await size(ONLY), { bytes: sizeOf(WHOLE), cached: true });
    assert.deepEqual([(await use(ONLY)).cached, fetchedParts(server)], [true, namesOf(WHOLE)]);
  });

  test('it keeps what a broken download of the whole has brought', async (t) => {
    const { server, use, stored } = await setUp(t);
    const last = WHOLE.at(-1).name;
    const mend = server.fault(new RegExp(last), { status: 404 });
    assert.equal((await use()).code, 'download_failed');
    await use(ONLY);
    assert.deepEqual(await stored(), [[sizeOf(BOTH) - WHOLE.at(-1).size, true]]);
    mend();
    assert.equal((await use()).chat, 'no failure');
    assert.deepEqual(fetchedParts(server), [...namesOf(BOTH), last].sort());
  });

  test('a newer cut replaces the older, and leaves the whole model that chat still needs', async (t) => {
    const { server, use, size, stored } = await setUp(t);
    await use(ONLY);
    Object.assign(server.files, nextVersion());
    assert.deepEqual(await size(ONLY), { bytes: sizeOf(CUT), cached: false, outdated: true });
    assert.deepEqual([(await use({ ...ONLY, update: false })).name, (await use(ONLY)).name], ['speck', 'newer']);
    assert.deepEqual(await stored(), [[sizeOf(CUT), true]]);

    await use();
    delete server.files['/m/manifest.json'];
    assert.equal((await use(ONLY)).name, 'speck');
    const older = await use({ update: false });
    assert.deepEqual([older.name, older.cached], ['newer', true]);
  });

  test('a folder with no cut, and a GGUF, are fetched whole', async (t) => {
    const { server, use } = await setUp(t);
    server.files['/m.gguf'] = ggufOf('tiny');
    for (const model of [TINY, '/m.gguf']) {
      assert.equal((await use({ ...ONLY, model })).chat, 'no failure');
      assert.equal((await use({ model })).cached, true);
    }
  });

  test("a cut's part name cannot leave its folder", async (t) => {
    const { server, use } = await setUp(t);
    server.files['/m/manifest.json'] = JSON.stringify(MANIFEST).replace('"emo-', '"../emo-');
    assert.deepEqual([(await use(ONLY)).code, fetchedParts(server)], ['invalid_model', []]);
  });

  test('a cut is stored as version 1 of the cache has it', async (t) => {
    const { server, page, use } = await setUp(t);
    await use(ONLY);
    const record = await page.evaluate(async () => {
      const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
      const [folder] = await Array.fromAsync(models.values());
      return JSON.parse(await (await (await folder.getFileHandle('emo.json')).getFile()).text());
    });
    const fixture = JSON.parse(readFileSync(join(ROOT, 'tests/fixtures/browser-cache-emo-v1.json'), 'utf8'));
    assert.deepEqual(record, { ...fixture, id: `${server.url}/m/` });
  });
});

describe('a badge', { timeout: 120_000 }, () => {
  const CHAT = '<emo-chat model="m/"></emo-chat>';
  const badgeWith = (attributes = '') => `${FIELD}<emo-badge for="review" model="m/" ${attributes}></emo-badge>`;
  const open = (t, body) => openPage(browser, t, body, { prepare: (server) => (server.mounts['/m/'] = FOLDER) });
  const engines = (page) => page.evaluate(() => [window.spy.loads, window.spy.disposed]);

  async function label({ page, badge }) {
    await page.getByLabel('Review').fill('Lovely');
    return badge.locator('.emo-mood b').textContent();
  }

  test('fetches only the cut, and hands over to one whole engine when a chat joins', async (t) => {
    const opened = await open(t, badgeWith());
    const { server, page, chat } = opened;
    await label(opened);
    assert.deepEqual(fetchedParts(server), namesOf(CUT));
    await page.evaluate((tag) => document.body.insertAdjacentHTML('beforeend', tag), CHAT);
    await send(chat, 'Hello');
    assert.deepEqual([await engines(page), fetchedParts(server)], [[2, 1], namesOf(BOTH)]);
  });

  test('shares the whole model with a chat that is on the page', async (t) => {
    const opened = await open(t, badgeWith() + CHAT);
    await label(opened);
    await loadState(opened.chat, 'ready');
    assert.deepEqual([await engines(opened.page), fetchedParts(opened.server)], [[1, 0], namesOf(WHOLE)]);
  });

  test('loads the whole model for labels that need it', async (t) => {
    const opened = await open(t, badgeWith('labels="billing, delivery"'));
    assert.match(await label(opened), /^(billing|delivery)$/);
    assert.deepEqual([await engines(opened.page), fetchedParts(opened.server)], [[2, 1], namesOf(BOTH)]);
  });

  const DEEP = readFileSync(join(ROOT, 'tests/fixtures/classifier-past-the-cut.json'), 'utf8');

  test('loads the whole model for a classifier that reads past the cut', async (t) => {
    const opened = await open(t, badgeWith('classifier="deep.json"'));
    opened.server.files['/deep.json'] = DEEP;
    assert.match(await label(opened), /^(letters|digits)$/);
    assert.deepEqual([await engines(opened.page), fetchedParts(opened.server)], [[2, 1], namesOf(BOTH)]);
  });

  test("tries the whole model only once for another model's classifier", async (t) => {
    const { server, page, badge, logged } = await open(t, badgeWith('classifier="other.json"'));
    server.files['/other.json'] = JSON.stringify({ ...JSON.parse(DEEP), fingerprint: 'another' });
    await page.getByLabel('Review').fill('Lovely');
    await badge.getByText(/^This is not set up correctly/).waitFor();
    assert.match(logged.join('\n'), /classifier_mismatch/);
    assert.deepEqual(await engines(page), [2, 1]);
  });
});
