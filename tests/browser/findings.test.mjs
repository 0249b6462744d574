// Aspects and themes in the browser, and the page that `emochat report` writes.
/* global emochat, failure */
import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { serverFor } from '../server/support.mjs';
import { ASPECTS, CHINESE_REVIEWS, REVIEWS, TAKEAWAY } from '../takeaway.mjs';
import { launch } from './support/chromium.mjs';
import { RELEASE, run } from './support/native.mjs';
import { host, manifestOf, MINI, TINY, visit } from './support/page.mjs';
import { scratch } from './support/project.mjs';
import { MODELS } from './support/server.mjs';

const timeout = 120_000;
const browser = await launch();
after(() => browser.close());

const ADAPTER = /aspects-.*\.bin$/;
const fetches = (server) => server.requests.filter(({ path }) => ADAPTER.test(path)).length;
const loadIn = (page, options) => page.evaluateHandle((options) => emochat.load(options), { model: MINI, ...options });
const askAspects = (ai) =>
  ai.evaluate(async (ai) => {
    const asking = ai.aspects('The delivery was really late', { aspects: ['delivery'] });
    return asking.then(([{ label }]) => label, () => failure(asking));
  });

test("both give the native results, and the aspects' model is fetched once, when first used", { timeout }, async (t) => {
  const [server, native] = await Promise.all([host(t), serverFor(t, 'emo-mini')]);
  const page = await visit(t, browser, server.url);
  const texts = [...REVIEWS, ...CHINESE_REVIEWS];
  let ai = await loadIn(page);
  assert.deepEqual(await ai.evaluate((ai, texts) => ai.themes(texts), texts), await native.post('/themes', { texts }));
  assert.equal((await ai.evaluate((ai) => failure(ai.aspects('Hi', { aspects: [] })))).code, 'invalid_option');
  assert.equal(fetches(server), 0);

  const expected = await native.post('/aspects/batch', { texts, aspects: ASPECTS });
  const both = (ai, { texts, aspects }) => Promise.all([ai.aspectsBatch(texts, { aspects }), ai.aspects(texts[0], { aspects })]);
  assert.deepEqual(await ai.evaluate(both, { texts, aspects: ASPECTS }), [expected, expected[0]]);
  const { parts, aspects } = manifestOf('emo-mini');
  const bytes = [...parts, ...aspects].reduce((sum, { size }) => sum + size, 0);
  assert.deepEqual((await page.evaluate(() => emochat.listModels())).map((model) => model.bytes), [bytes]);

  for (const isHostAway of [false, true]) {
    await ai.evaluate((ai) => ai.dispose());
    if (isHostAway) server.fault(/^\/models\//, { status: 403 });
    ai = await loadIn(page);
    assert.equal(await askAspects(ai), 'negative');
  }
  assert.equal(fetches(server), aspects.length);
});

test('a call that cannot get the model for aspects says why, and the next tries again', { timeout }, async (t) => {
  const server = await host(t);
  const page = await visit(t, browser, server.url);
  const older = JSON.stringify({ ...manifestOf('emo-mini'), aspects: undefined });
  let mend = server.fault(/manifest\.json$/, { body: older });
  const ai = await loadIn(page);
  assert.match((await askAspects(ai)).message, /emochat pack emo-mini/);
  mend();
  mend = server.fault(ADAPTER, { status: 404 });
  assert.equal((await askAspects(ai)).code, 'download_failed');
  mend();
  assert.equal(await askAspects(ai), 'negative');

  const chat = await loadIn(page, { model: TINY });
  for (const { code, message } of [await askAspects(chat), await chat.evaluate((ai) => failure(ai.themes(['Hi'])))]) {
    assert.equal(code, 'unsupported_model');
    assert.match(message, /emo-mini/);
  }
});

test('progress rises to the number of texts, and a signal stops the work', { timeout }, async (t) => {
  const page = await visit(t, browser, (await host(t)).url);
  const ai = await loadIn(page, { cache: false });
  for (const [method, options] of [['themes', {}], ['aspectsBatch', { aspects: ASPECTS }]]) {
    const { progress, stopped, queued } = await ai.evaluate(async (ai, { method, options, texts }) => {
      const [progress, stop] = [[], new AbortController()];
      await ai[method](texts, { ...options, onProgress: (each) => progress.push(each) });
      const many = Array.from({ length: 20_000 }, (_, at) => `Order ${at} was late`);
      const stopped = await failure(ai[method](many, { ...options, signal: stop.signal, onProgress: () => stop.abort() }));
      return { progress, stopped, queued: (await ai.metrics()).queued };
    }, { method, options, texts: REVIEWS });
    assert.ok(progress.length > 1 && progress.every(({ done }, at) => done >= (progress[at - 1]?.done ?? 0)), method);
    assert.deepEqual([progress.at(-1), stopped.code, queued], [{ done: REVIEWS.length, total: REVIEWS.length }, 'AbortError', 0]);
  }
});

test("the report needs no network, fits a phone, and shows users' text as text", { timeout }, async (t) => {
  const cwd = await scratch(t);
  const markup = '<img src=/seen onerror=alert(1)>{{7*7}}</q>';
  const row = `\t2025-03-01\t1\tThe ${markup} delivery was late and ${'slow'.repeat(20)}\n`;
  const file = '<b>reviews.tsv';
  await writeFile(join(cwd, file), (await readFile(TAKEAWAY, 'utf8')).replace('date', '<u>date') + row + '\t2025-03-02\t3\t\n');
  const flags = ['--file', file, '--out', 'report.html', '--aspects', 'delivery,food,<s>price', '--model', join(MODELS, 'emo-mini')];
  const page = await browser.newPage({ viewport: { width: 360, height: 640 } });
  t.after(() => page.close());

  for (const [language, heading] of [['en', 'By month'], ['zh', '按月份']]) {
    await run(join(RELEASE, 'emochat'), ['report', ...flags, '--language', language], { cwd });
    const server = await host(t, { files: { '/': await readFile(join(cwd, 'report.html')) } });
    await page.goto(server.url);
    await page.locator('summary', { hasText: 'delivery' }).click();
    const text = await page.locator('body').innerText();
    for (const part of [markup, file, '<s>price', '<u>date', heading]) assert.ok(text.includes(part), part);
    assert.equal(await page.locator('img, script, u, s').count(), 0);
    assert.deepEqual(server.requests.map(({ path }) => path), ['/']);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

    assert.match(await page.locator('#themes h3').first().innerText(), /fries.* 7 /i);
    assert.deepEqual(await page.locator('#month .card').first().locator('th').allInnerTexts(), ['2025-01', '2025-02', '2025-03']);
    assert.equal(await page.locator('#rating .card').first().locator('tr').count(), 5);
    for (const shares of await page.locator('.shares').allInnerTexts())
      assert.equal(shares.match(/\d+/g).reduce((sum, share) => sum + Number(share), 0), 100, shares);
  }
});
