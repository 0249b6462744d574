// emochat/search, on the real encoders.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { holdBack } from './app-support.mjs';
import { command, indexAgain, indexedShop, smallIndex } from './search-support.mjs';
import { launch } from './support/chromium.mjs';
import { host, until, visit } from './support/page.mjs';
import { ROOT } from './support/server.mjs';
/* global emochat, failure, search, site */

const { index } = await indexedShop({ after });
const browser = await launch();
after(() => browser.close());
const fixture = (name) => JSON.parse(readFileSync(join(ROOT, 'tests/fixtures', name), 'utf8'));

async function open(t, server) {
  server ??= await host(t, { mounts: { '/index/': index } });
  const context = await browser.newContext();
  const tab = async () => {
    const page = await visit(t, context, server.url);
    await page.evaluate(async () => void (globalThis.search = await import('/pkg/search.js')));
    return page;
  };
  return { server, tab, page: await tab() };
}

test("keywords answer at once and in under 1 MB; with the encoders, the results are the command's", async (t) => {
  const { server, page } = await open(t);
  const release = holdBack(server, /embedder|reranker|encoder\.wasm/);
  const question = 'can i retrun an opened bag';
  const first = await page.evaluate(async (text) => (globalThis.site = await search.openIndex('/index')).search(text), question);
  assert.deepEqual(first, await command('search', question, '--index', index, '--keywords-only'));
  const runtime = server.requests.filter(({ path }) => path.startsWith('/pkg/'));
  assert.ok(runtime.reduce((sum, { sent }) => sum + sent, 0) < 1e6);

  release();
  await page.evaluate(() => site.prepare());
  const requests = server.requests.length;
  for (const text of [question, 'is my puppy allowed', 'Are you hiring?', '\ud83d']) {
    const expected = await Promise.all(['answer', 'search'].map((name) => command(name, text, '--index', index)));
    assert.deepEqual(await page.evaluate(async (text) => [await site.answer(text), await site.search(text)], text), expected);
  }
  const last = await command('answer', 'Do you accept Visa?', '--index', index);
  for (const [text, options, flags] of [
    ['And PayPal?', { after: last }, ['--after', JSON.stringify(last)]],
    ['Can I return it?', { after: null, page: '/returns.html' }, ['--page', '/returns.html']],
  ]) {
    const given = await page.evaluate(
      // A UI framework gives a proxy, and a page may give a URL.
      ([text, { after, page }]) => site.answer(text, { after: after && new Proxy(after, {}), page: page && new URL(page, location) }),
      [text, options],
    );
    assert.deepEqual(given, await command('answer', text, '--index', index, ...flags));
  }
  assert.equal(server.requests.length, requests);
  assert.ok(!server.requests.some(({ path }) => /\/worker\.js|simd128|relaxed/.test(path)));
});

test('an index that has been used opens when its files cannot be had', async (t) => {
  const { server, tab, page } = await open(t);
  const ask = async () => (await (await search.openIndex('/index/')).answer('Do you take PayPal?')).quote;
  assert.match(await page.evaluate(ask), /do not accept PayPal/);
  server.fault(/^\/index\//, { status: 503 });
  assert.match(await (await tab()).evaluate(ask), /do not accept PayPal/);
});

const storedModels = (page) => page.evaluate(() => emochat.listModels());
const bytesOf = (files) => Object.values(files).reduce((sum, bytes) => sum + bytes.length, 0);

/** Opens the small index with its encoders, and gives its hits. */
async function useSmallIndex() {
  const site = await search.openIndex('/small/');
  await site.prepare();
  const hits = await site.search('ship');
  await site.dispose();
  return hits;
}

test('an index is listed and deleted like a model', async (t) => {
  const files = smallIndex('/small/');
  const { server, page } = await open(t, await host(t, { files }));
  const entry = { id: `${server.url}/small/index.json`, name: 'search index', complete: true };
  await page.evaluate(async () => (await search.openIndex('/small/', { keywordsOnly: true })).dispose());
  const forKeywords = Object.entries(files).filter(([path]) => !path.endsWith('.bin'));
  assert.deepEqual(await storedModels(page), [{ ...entry, bytes: bytesOf(Object.fromEntries(forKeywords)) }]);
  await page.evaluate(useSmallIndex);
  assert.deepEqual(await storedModels(page), [{ ...entry, bytes: bytesOf(files) }]);
  assert.deepEqual(await page.evaluate(() => caches.keys()), []);

  await page.evaluate((id) => emochat.deleteModel(id), entry.id);
  assert.deepEqual(await storedModels(page), []);
  server.fault(/^\/small\//, { status: 403 });
  assert.equal((await page.evaluate(() => failure(search.openIndex('/small/')))).code, 'download_failed');
});

test('a page that is open moves to the new index when the old one has gone', async (t) => {
  // Many hosts answer a missing file with their front page.
  for (const missing of [{ status: 404 }, { body: '<!doctype html><title>Home</title>' }]) {
    const { server, page } = await open(t, await host(t, { files: smallIndex('/small/') }));
    server.fault(new RegExp(Object.keys(server.files).find((path) => path.includes('vectors'))), missing);
    await page.evaluate(async () => void (globalThis.site = await search.openIndex('/small/')));
    indexAgain(server.files, '/small/', 'Fridays');
    const hits = await page.evaluate(() => site.prepare().then(() => site.search('ship')));
    assert.match(JSON.stringify(hits), /Fridays/);
  }
});

test('the stored index is used, with its encoders, whichever file of a new one the host fails on', async (t) => {
  const { server, page } = await open(t, await host(t, { files: smallIndex('/small/') }));
  const stored = await page.evaluate(useSmallIndex);
  indexAgain(server.files, '/small/', 'Fridays');
  for (const [pattern, fault] of [
    [/index\.json/, { body: '<!doctype html><title>Down for maintenance</title>' }],
    [/index\.json/, { body: '{"format":' }],
    [/pages-/, { status: 404 }],
    [/pages-/, { stallAt: 0.5 }],
    [/vectors-/, { flip: true }],
  ]) {
    const mend = server.fault(pattern, fault);
    assert.deepEqual(await page.evaluate(useSmallIndex), stored, `${pattern} ${JSON.stringify(fault)}`);
    mend();
  }
  assert.match(JSON.stringify(await page.evaluate(useSmallIndex)), /Fridays/);
});

test('aborting prepare() leaves the download to a question that needs it', async (t) => {
  const { server, page } = await open(t, await host(t, { files: smallIndex('/small/') }));
  const release = holdBack(server, /reranker/);
  await page.evaluate(async () => {
    const site = await search.openIndex('/small/');
    globalThis.stop = new AbortController();
    globalThis.calls = [site.prepare({ signal: stop.signal }), site.answer('ship')].map(failure);
  });
  await until(t, () => server.requests.some(({ path }) => path.includes('reranker')));
  await page.evaluate(() => stop.abort());
  release();
  assert.deepEqual(await page.evaluate(async () => (await Promise.all(globalThis.calls)).map(({ code }) => code)), ['AbortError', 'no failure']);
});

test("keywords do not wait for another tab's download of the encoders", { timeout: 60_000 }, async (t) => {
  const { server, tab, page } = await open(t, await host(t, { files: smallIndex('/small/') }));
  const release = holdBack(server, /embedder|reranker/);
  const first = page.evaluate(useSmallIndex);
  await until(t, () => server.requests.some(({ path }) => path.includes('reranker')));
  await (await tab()).evaluate(async () => (await search.openIndex('/small/', { keywordsOnly: true })).search('ship'));
  release();
  await first;
});

test('what an earlier release put in the Cache API opens offline, and moves to the cache of models', async (t) => {
  const files = smallIndex('/small/');
  const expected = await (await open(t, await host(t, { files }))).page.evaluate(useSmallIndex);
  const repository = '/hub/sentence-transformers/all-MiniLM-L6-v2';
  const [, embedder] = Object.entries(files).find(([path]) => path.includes('embedder'));
  const { server, page } = await open(t, await host(t));
  await page.evaluate(
    async (entries) => {
      const cache = await caches.open('emochat-search-1');
      for (const [path, bytes] of entries) await cache.put(path, new Response(new Uint8Array(bytes)));
    },
    Object.entries({ ...files, [repository]: embedder }).map(([path, bytes]) => [path, [...bytes]]),
  );

  for (const source of ['the Cache API', 'the cache of models']) {
    assert.deepEqual(await page.evaluate(useSmallIndex), expected, source);
    assert.equal(await page.evaluate(async () => (await (await search.loadEmbedder({ hub: '/hub/' })).embed(['a'])).length), 1, source);
    assert.deepEqual(await page.evaluate(() => caches.keys()), []);
    assert.deepEqual(await storedModels(page), [
      { id: server.url + repository, name: 'all-MiniLM-L6-v2', bytes: embedder.length, complete: true },
      { id: `${server.url}/small/index.json`, name: 'search index', bytes: bytesOf(files), complete: true },
    ]);
  }
});

test('a damaged encoder is named, keywords go on, and a later question tries again', async (t) => {
  const { server, page } = await open(t);
  const mend = server.fault(/reranker/, { flip: true });
  const { code, message } = await page.evaluate(async () => failure((globalThis.site = await search.openIndex('/index/')).answer('PayPal?')));
  assert.deepEqual([code, /reranker.*SHA-256/.test(message)], ['download_failed', true]);
  mend();
  assert.equal(await page.evaluate(async () => (await site.search('PayPal'))[0].title), 'Payment');
  assert.match(await page.evaluate(async () => (await site.answer('Do you take PayPal?')).quote), /PayPal/);
});

test('bad arguments, a missing index and a link that could run code are refused', async (t) => {
  const pages = JSON.stringify([{ url: 'javascript:alert(1)', title: 'a', paragraphs: [{ sentences: ['a'] }] }]);
  const part = { name: 'p.txt', size: pages.length, sha256: createHash('sha256').update(pages).digest('hex') };
  const files = { '/bad/p.txt': pages, '/bad/index.json': JSON.stringify({ format: 'emochat-index', version: 1, pages: [part] }) };
  const { page } = await open(t, await host(t, { mounts: { '/index/': index }, files }));
  const codes = await page.evaluate(async () => {
    const [site, notes] = [await search.openIndex('/index/', { keywordsOnly: true }), await search.createIndex([])];
    const calls = [
      search.openIndex('/bad/'),
      notes.add({ id: 'a', text: 'a', url: 'data:text/html,a' }),
      notes.add([{ id: 'a', text: 'a' }, { id: 'a', text: 'b' }]),
      site.search(5),
      search.openIndex('/nowhere/'),
      site.search('a', { limit: 0 }),
      site.search('a', { limt: 1 }),
      site.answer('a', { after: 'the last answer' }),
      site.answer('a', { after: { quote: 5 } }),
      site.answer('a', { page: 5 }),
    ];
    const failures = await Promise.all(calls.map(failure));
    await site.dispose();
    return [...failures, await failure(site.answer('a'))].map(({ code }) => code);
  });
  assert.deepEqual(codes, [...Array(4).fill('invalid_input'), 'download_failed', ...Array(5).fill('invalid_option'), 'disposed']);
});

test('notes are found by meaning, and two tabs that store them lose none', async (t) => {
  const { tab, page } = await open(t);
  const other = await tab();
  const create = async (notes) => void (globalThis.site = await search.createIndex(notes, { store: 'journal', model: '/index/' }));
  await page.evaluate(create, [{ id: 'monday', text: 'Took the dog to the vet.' }, { id: 'gone', text: 'A puppy.' }]);
  await other.evaluate(create, []);
  await page.evaluate(() => site.prepare().then(() => site.remove('gone')));
  await other.evaluate(() => site.add({ id: 'tuesday', text: 'Baked a loaf of rye bread.' }));
  await page.evaluate(() => site.add({ id: 'wednesday', text: 'Paid the electricity bill.' }));

  const later = await tab();
  await later.evaluate(create, []);
  const found = await later.evaluate(async () => {
    await site.prepare();
    return Promise.all(['sick puppy', 'cooking', 'utilities'].map(async (text) => (await site.search(text))[0].id));
  });
  assert.deepEqual(found, ['monday', 'tuesday', 'wednesday']);
});

test('a note that is added again is stored, whatever another tab has done to it', async (t) => {
  const { tab, page } = await open(t);
  const notes = [{ id: 'removed', text: 'Walked to the lake.' }, { id: 'changed', text: 'Swam in the lake.' }];
  const create = async (notes) => void (globalThis.site = await search.createIndex(notes, { store: 'journal' }));
  await page.evaluate(create, notes);
  const other = await tab();
  await other.evaluate(create, [{ id: 'changed', text: 'Stayed at home.' }]);
  await other.evaluate(() => site.remove('removed'));
  for (const note of notes) await page.evaluate((note) => site.add(note), note);

  await other.evaluate(create, []);
  const found = await other.evaluate(() => site.search('lake'));
  assert.deepEqual(found.map(({ text }) => text).sort(), ['Swam in the lake.', 'Walked to the lake.']);
});

test('notes of version 1 open', async (t) => {
  const { page } = await open(t);
  const found = await page.evaluate(async (rows) => {
    const opening = indexedDB.open('emochat-notes', 1);
    opening.onupgradeneeded = () => {
      const table = opening.result.createObjectStore('notes', { keyPath: ['store', 'note.id'] });
      for (const row of rows) table.put(row);
    };
    await new Promise((resolve) => (opening.onsuccess = resolve));
    return (await search.createIndex([], { store: 'journal' })).search('vet');
  }, fixture('notes-v1.json'));
  assert.deepEqual(found.map(({ id, title, text }) => [id, title, text]), [['monday', 'Monday', 'Took the dog to the vet.']]);
});

test("embeddings agree with sentence-transformers'", async (t) => {
  const { page } = await open(t);
  const reference = fixture('embeddings.json');
  const vectors = await page.evaluate(
    async (texts) => (await (await search.loadEmbedder({ model: '/index/' })).embed(texts)).map((vector) => [...vector]),
    Object.keys(reference),
  );
  for (const [at, [text, theirs]] of Object.entries(reference).entries()) {
    const cosine = theirs.reduce((sum, value, column) => sum + value * vectors[at][column], 0) / Math.hypot(...theirs);
    assert.ok(cosine > 0.99, `${cosine} for ${text}`);
  }
});
