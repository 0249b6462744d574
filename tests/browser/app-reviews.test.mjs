import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, test } from 'node:test';
import { MARKUP, assertAccessible, buildSite, holdBack, watchedPage } from './app-support.mjs';
import { launch } from './support/chromium.mjs';
import { serve } from './support/server.mjs';

const site = await buildSite({ after }, 'tiny');
const browser = await launch();
after(() => browser.close());

async function openApp(t, { prepare, ...settings } = {}) {
  const server = await serve({ mounts: { '/': site }, isolated: true });
  t.after(() => server.close());
  prepare?.(server);
  const page = await watchedPage(t, await browser.newContext(settings));
  await page.goto(`${server.url}/#reviews`);
  return { server, page };
}

const button = (page, name) => page.getByRole('button', { name });
const choose = (page, name, text) =>
  page.locator('#file').setInputFiles({ name, mimeType: 'text/csv', buffer: Buffer.from(text) });

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), 'utf8') };
}

const linesOf = ({ text }) => text.trimEnd().split(/\r?\n/);

test('a dropped file is labelled, corrected, learned from and downloaded', async (t) => {
  const { server, page } = await openApp(t);
  const texts = [
    MARKUP,
    '=1+1',
    '',
    '质量很好',
    ...Array.from({ length: 26 }, (_, n) => `Parcel ${n} came with ${n * 7} spoons`),
  ];
  const csv = ['Label;Remark', ...texts.map((text, n) => `r${n + 1};"${text.replaceAll('"', '""')}"`)].join('\r\n');
  await page.getByRole('link', { name: 'Chat' }).click();
  const dataTransfer = await page.evaluateHandle((content) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([content], 'shop.csv'));
    return transfer;
  }, csv);
  await page.dispatchEvent('body', 'drop', { dataTransfer });

  await page.getByLabel('Column with the text').selectOption({ label: 'Label' });
  await button(page, 'Label 30 rows').waitFor();
  await page.getByLabel('Column with the text').selectOption({ label: 'Remark' });
  await button(page, 'Label 29 rows').click();
  await page.getByText('Labelled 29 rows.').waitFor();
  assert.equal(await page.locator('#rows td').first().textContent(), MARKUP);
  assert.equal(await page.locator('#rows img, #rows b').count(), 0);
  const counts = (await page.locator('#shares span').allTextContents()).map(parseFloat);
  assert.equal(counts[0] + counts[1], 29);

  await page.getByLabel('New label').fill('<i>mixed</i>');
  await page.getByLabel('New label').press('Enter');
  const corrections = ['positive', 'negative', '<i>mixed</i>'].flatMap((label) => [label, label, label]);
  for (const [index, label] of corrections.entries()) {
    await page.getByLabel(`Label of row ${index + 5}`, { exact: true }).selectOption(label);
  }
  assert.equal(await page.locator('#shares li').last().textContent(), '<i>mixed</i> 3 · 10%');
  await button(page, 'Learn from 9 checked rows').click();
  await page.getByText(/^Learned from 9 rows that you checked/).waitFor();

  const result = await download(page, 'Download CSV');
  const lines = linesOf(result);
  assert.equal(result.name, 'shop-labelled.csv');
  assert.equal(lines.length, 31);
  assert.equal(lines[0], '\ufeffLabel,Remark,emo_label,confidence,source,note');
  assert.match(lines[2], /^r2,'=1\+1,[^,]+,[01]\.\d{3},learned,$/);
  assert.equal(lines[3], 'r3,,,,,no text');
  assert.match(lines[4], /^r4,质量很好,/);
  corrections.forEach((label, index) =>
    assert.equal(lines[index + 5], `r${index + 5},${texts[index + 4]},${label},,checked,`),
  );
  const classifier = JSON.parse((await download(page, 'Save classifier')).text);
  assert.deepEqual(classifier.labels.toSorted(), ['<i>mixed</i>', 'negative', 'positive']);

  await button(page, 'Next').click();
  assert.deepEqual(await page.locator('#rows th').allTextContents(), ['26', '27', '28', '29', '30']);
  await page.getByLabel('Order').selectOption('doubt');
  const sureness = (await page.locator('#rows td:nth-child(4)').allTextContents()).slice(0, 20).map(parseFloat);
  assert.deepEqual(
    sureness,
    sureness.toSorted((a, b) => a - b),
  );
  assert.doesNotMatch(JSON.stringify(server.requests), /spoons/);
});

test('a run that is stopped keeps its labels, and the next goes on from there', async (t) => {
  const { page } = await openApp(t);
  await choose(page, 'long.csv', ['review', ...Array.from({ length: 200 }, (_, n) => `Review number ${n}`)].join('\n'));
  await page.evaluate(() => {
    const stopOnceStarted = new MutationObserver(() => {
      if (!document.querySelector('#shares li')) return;
      stopOnceStarted.disconnect();
      document.querySelector('#run').click();
    });
    stopOnceStarted.observe(document.querySelector('#shares'), { childList: true });
  });
  await button(page, 'Label 200 rows').click();
  await page.getByText('Stopped.').waitFor();
  assert.equal(await page.locator('#run').textContent(), 'Label 192 rows');

  page.once('dialog', (dialog) => dialog.dismiss());
  await Promise.all([page.waitForEvent('dialog'), choose(page, 'other.csv', 'review\nFine by me\n')]);
  const lines = linesOf(await download(page, 'Download CSV'));
  assert.match(lines[8], /^Review number 7,(positive|negative),/);
  assert.equal(lines[9], 'Review number 8,,,,not labelled yet');
  await button(page, 'Label 192 rows').click();
  await page.getByText('Labelled 200 rows.').waitFor();
});

test('every state of the file flow is accessible, and a bad file says why', async (t) => {
  let release;
  const { page } = await openApp(t, { prepare: (server) => (release = holdBack(server, /\.bin$/)) });
  await choose(page, 'nothing.csv', '');
  assert.match(await page.getByRole('alert').filter({ hasText: /\S/ }).textContent(), /nothing\.csv/);
  await assertAccessible(page, 'bad file');

  await button(page, 'Try a sample').click();
  await button(page, 'Label 24 rows').click();
  await page.getByText('Waiting for the model…').waitFor();
  await assertAccessible(page, 'busy');

  release();
  await page.getByText('Labelled 24 rows.').waitFor();
  await page.getByLabel('New label').fill('neutral');
  await button(page, 'Add label').click();
  for (const [index, label] of ['positive', 'negative', 'neutral'].entries()) {
    await page.locator('#rows select').nth(index).selectOption(label);
  }
  await assertAccessible(page, 'labelled');
  await page.setViewportSize({ width: 320, height: 640 });
  await assertAccessible(page, 'labelled, phone');
  assert.ok(await page.locator('#reviews-view').evaluate((card) => card.scrollWidth <= card.clientWidth));
});
