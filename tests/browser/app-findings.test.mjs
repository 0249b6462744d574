// Aspects and themes in Reviews.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { MARKUP, assertAccessible } from './app-support.mjs';
import { button, choose, download, downloadedRows, linesOf, reviewsApp } from './reviews-support.mjs';

const openApp = await reviewsApp({ after });

const ROWS = [
  ['2025-01-05', 3, 'The food was delicious, but the delivery was terrible.'],
  ['2025-01-20', 5, 'Wonderful food.'],
  ['2025-03-02', 1, `The food was disgusting. ${MARKUP}`],
  ['2025-03-09', 3, ''],
];
const FILE = ['date\tstars\treview', ...ROWS.map((row) => row.join('\t'))].join('\n');

const bar = (page, name) => page.locator('#aspects').getByRole('button', { name: new RegExp(`^${name}`) });
const listed = (page) => page.locator('#detail-rows p').allTextContents();

async function findAspects(page, aspects) {
  await page.getByLabel('Aspects to look for').fill(aspects);
  await page.keyboard.press('Enter');
  await page.getByText(/^Read \d+ rows/).waitFor();
}

test('typed aspects get bars, marked rows, groups and columns, which come back with their edits', async (t) => {
  const { server, page } = await openApp(t, { mini: true });
  await choose(page, 'shop.tsv', FILE);
  await findAspects(page, 'food，delivery, Food');
  assert.deepEqual(await page.locator('#aspects b').allTextContents(), ['food', 'delivery']);
  assert.match(await bar(page, 'food').innerText(), /3 rows\s+67% positive\s+33% negative/);

  await bar(page, 'food').press('Enter');
  assert.deepEqual(await listed(page), ROWS.slice(0, 3).map(([, , text]) => text));
  assert.match(await page.locator('#detail mark').first().textContent(), /delicious(?!.*terrible)/);
  assert.equal(await page.locator('#findings img').count(), 0);
  assert.deepEqual((await page.locator('#detail .emo-unseen').allTextContents()).slice(0, 4), [
    '2025-01: 2 rows, positive 2, neutral 0, negative 0',
    '2025-02: 0 rows, positive 0, neutral 0, negative 0',
    '2025-03: 1 row, positive 0, neutral 0, negative 1',
    '1: 1 row, positive 0, neutral 0, negative 1',
  ]);
  await page.setViewportSize({ width: 320, height: 640 });
  await assertAccessible(page, 'an aspect, phone');
  assert.ok(await page.locator('#reviews-view').evaluate((card) => card.scrollWidth <= card.clientWidth));
  await page.keyboard.press('Escape');
  assert.ok(await bar(page, 'food').evaluate((opener) => opener === document.activeElement));
  await bar(page, 'food').locator('.track [data-tone=negative]').click();
  assert.deepEqual(await listed(page), [ROWS[2][2]]);

  const rows = await downloadedRows(page);
  assert.deepEqual(rows.map(({ food, delivery }) => `${food}/${delivery}`), ['positive/negative', 'positive/', 'negative/', '/']);
  const lines = linesOf(await download(page, 'Download TSV'));
  await choose(page, 'edited.tsv', lines.with(2, lines[2].replace('positive', 'neutral')).join('\n'));
  await page.getByText('edited.tsv').waitFor();
  await button(page, 'Find aspects and themes').click();
  await page.getByText(/^Read 3 rows/).waitFor();
  assert.deepEqual(await downloadedRows(page), rows.with(1, { ...rows[1], food: 'neutral' }));
  assert.doesNotMatch(JSON.stringify(server.requests), /delicious/);
});

test('aspects compete, so a longer list gives what it gives on a new file', async (t) => {
  const { page } = await openApp(t, { mini: true });
  const file = ['review', 'The waiter was rude', 'The pizza was delicious', 'Lovely staff'].join('\n');
  const results = [];
  for (const lists of [['service,food', 'service,food,waiter,pizza'], ['service,food,waiter,pizza']]) {
    await choose(page, `${lists.length}.tsv`, file);
    await page.getByText(`${lists.length}.tsv`).waitFor();
    for (const aspects of lists) {
      await findAspects(page, aspects);
      results.push((await downloadedRows(page)).map(({ service, food }) => [service, food]));
    }
  }
  assert.notDeepEqual(results[0], results[2]);
  assert.deepEqual(results[1], results[2]);
});

test('the sample takes the suggested aspects and shows themes, in Chinese too', async (t) => {
  const { page } = await openApp(t, { mini: true, locale: 'zh-CN' });
  await button(page, '试用示例').click();
  await button(page, '添加 配送').waitFor();
  await button(page, '分析方面和话题').click();
  await page.getByText(/^已读 24 行/).waitFor();
  const aspects = await page.locator('#aspects b').allTextContents();
  assert.deepEqual([aspects.length, aspects.join('，')], [5, await page.getByLabel('想了解的方面').inputValue()]);

  const theme = page.locator('#themes button').first();
  const size = parseInt(await theme.locator('.muted').first().textContent());
  await theme.click();
  assert.equal((await listed(page)).length, Math.min(size, 10));
  assert.ok((await page.locator('#detail mark').count()) > 0);
  await assertAccessible(page, 'a theme');
});

test('a search for aspects that is stopped keeps its rows, and says which it did not read', async (t) => {
  const { page } = await openApp(t, { mini: true });
  await choose(page, 'long.tsv', ['review', ...Array.from({ length: 20 }, (_, n) => `The food was awful on day ${n}`)].join('\n'));
  await page.getByLabel('Aspects to look for').fill('food');
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector('#aspects li')) return;
      observer.disconnect();
      document.querySelector('#find').click();
    });
    observer.observe(document.querySelector('#aspects'), { childList: true });
  });
  await button(page, 'Find aspects and themes').click();
  await page.getByText('Stopped. The aspects so far are kept.').waitFor();
  assert.deepEqual((await downloadedRows(page)).slice(7, 9).map(({ food }) => food), ['negative', 'not read yet']);
  await findAspects(page, 'food');
  assert.match(await bar(page, 'food').innerText(), /20 rows/);
});

test('a site with only a chat model names emo-mini, and shows no error', async (t) => {
  const { page } = await openApp(t);
  await choose(page, 'shop.tsv', FILE);
  await button(page, 'Find aspects and themes').click();
  await page.getByText(/^Aspects and themes need the small model emo-mini/).waitFor();
  assert.deepEqual([await page.locator('#file-problem').textContent(), await page.locator('#aspects li').count()], ['', 0]);
});
