import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { MARKUP, assertAccessible, holdBack } from './app-support.mjs';
import { MANIFEST } from './only-support.mjs';
import { button, choose, download, labelFile, linesOf, numbered, reviewsApp } from './reviews-support.mjs';
import { rowLabel, shownLabels, shownTexts, teach } from './reviews-support.mjs';
import { until } from './support/page.mjs';
import { ROOT } from './support/server.mjs';

const openApp = await reviewsApp({ after });

/** Clicks a button as soon as the first rows have their labels. */
const clickOnceStarted = (page, selector) =>
  page.evaluate((selector) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector('#shares li')) return;
      observer.disconnect();
      document.querySelector(selector).click();
    });
    observer.observe(document.querySelector('#shares'), { childList: true });
  }, selector);

/** Sets `window.engineWasCalled` once the page gives an engine work. */
const noteEngineCalls = (page) =>
  page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message) {
      window.engineWasCalled ||= message.method === 'run';
      postMessage.call(this, message);
    };
  });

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
  assert.equal(counts[0] + counts[1] + counts[2], 29);

  await button(page, 'Remove neutral').click();
  await page.getByLabel('New label').fill('<i>mixed</i>');
  await page.getByLabel('New label').press('Enter');
  const corrections = ['positive', 'negative', '<i>mixed</i>'].flatMap((label) => [label, label, label]);
  for (const [index, label] of corrections.entries()) {
    await page.getByLabel(`Label of row ${index + 5}`, { exact: true }).selectOption(label);
  }
  assert.match(await page.locator('#shares li').last().textContent(), /^<i>mixed<\/i> 3 · 1[01]%$/);
  await button(page, 'Learn from 9 checked rows').click();
  await page.getByText(/^Learned from 9 rows that you checked/).waitFor();

  const result = await download(page, 'Download CSV');
  const lines = linesOf(result);
  assert.equal(result.name, 'shop-labelled.csv');
  assert.equal(lines.length, 31);
  assert.equal(lines[0], '\ufeffLabel;Remark;emo_label;confidence;source;note;predicted');
  assert.match(lines[2], /^r2;'=1\+1;([^;]+);[01],\d{3};learned;;\1$/);
  await page.getByText(/^1 cell got a leading '/).waitFor();
  assert.equal(lines[3], 'r3;;;;;no text;');
  assert.match(lines[4], /^r4;质量很好;/);
  corrections.forEach((label, index) =>
    assert.equal(lines[index + 5], `r${index + 5};${texts[index + 4]};${label};;checked;;`),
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
  await clickOnceStarted(page, '#run');
  await button(page, 'Label 200 rows').click();
  await page.getByText('Stopped.').waitFor();
  assert.equal(await page.locator('#run').textContent(), 'Label 192 rows');

  page.once('dialog', (dialog) => dialog.dismiss());
  await Promise.all([page.waitForEvent('dialog'), choose(page, 'other.csv', 'review\nFine by me\n')]);
  const lines = linesOf(await download(page, 'Download CSV'));
  assert.match(lines[8], /^Review number 7,(positive|neutral|negative),/);
  assert.equal(lines[9], 'Review number 8,,,,not labelled yet,');
  await button(page, 'Label 192 rows').click();
  await page.getByText('Labelled 200 rows.').waitFor();
});

test("an earlier release's classifier runs on the chat model, through a cancel late in its download", async (t) => {
  let release;
  const prepare = (server) => (release = holdBack(server, new RegExp(MANIFEST.parts.at(-1).name)));
  const { server, page } = await openApp(t, { mini: true, prepare });
  await choose(page, 'shop.csv', ['review', ...numbered(3, 'Parcel')].join('\n'));
  await button(page, 'Label 3 rows').waitFor();
  assert.equal(await page.locator('#chat-notice').isVisible(), false);

  // This classifier reads the last layer, so the engine cannot finish with it before the held part arrives.
  const classifier = readFileSync(join(ROOT, 'tests/fixtures/classifier-past-the-cut.json'));
  await noteEngineCalls(page);
  await choose(page, 'saved.json', classifier, '#classifier-file');
  await until(t, () => page.evaluate(() => window.engineWasCalled));
  await button(page, 'Cancel').click();
  await page.getByText('This classifier was learned with the chat model. Waiting for that model…').waitFor();
  release();
  await button(page, /^Download model/).click();
  await page.getByText('Labelled 3 rows.').waitFor();
  assert.deepEqual(await shownLabels(page), ['letters', 'digits']);
  assert.equal(await page.locator('#file-problem').textContent(), '');
  assert.ok(!server.requests.some(({ path }) => path.startsWith('/emo-mini/')));
});

test('one correction is enough to learn from, and the classifier keeps all three sentiments', async (t) => {
  const { page } = await openApp(t, { mini: true });
  await labelFile(page, 'shop.csv', ['It arrived on Monday', 'I love it, it is wonderful', 'Terrible, a waste of money']);
  await rowLabel(page, 1).selectOption('positive');
  await button(page, 'Learn from 1 checked row').click();
  await page.getByText('Learned from 1 row that you checked. 0 other labels changed.').waitFor();
  const { model, labels } = JSON.parse((await download(page, 'Save classifier')).text);
  assert.deepEqual([model, labels], ['emo-mini', ['positive', 'neutral', 'negative']]);
});

test('when emo-mini cannot be had, a chat model that is running labels the file', async (t) => {
  const prepare = (server) => server.fault(/^\/emo-mini\//, { status: 404 });
  const { page } = await openApp(t, { mini: true, prepare });
  await labelFile(page, 'shop.csv', numbered(3, 'Parcel'));
  assert.equal(await page.locator('#mini-notice').isVisible(), false);
});

test('every state of the file flow is accessible, and a bad file says why', async (t) => {
  let release;
  const { page } = await openApp(t, { mini: true, prepare: (server) => (release = holdBack(server, /\.bin$/)) });
  await choose(page, 'nothing.csv', '');
  assert.match(await page.getByRole('alert').filter({ hasText: /\S/ }).textContent(), /nothing\.csv/);
  await assertAccessible(page, 'bad file');

  await button(page, 'Try a sample').click();
  await button(page, 'Label 24 rows').click();
  await page.getByText('Waiting for the model…').waitFor();
  await assertAccessible(page, 'busy');

  release();
  await page.getByText('Labelled 24 rows.').waitFor();
  for (const [index, label] of ['positive', 'negative', 'neutral'].entries()) {
    await page.locator('#rows select').nth(index).selectOption(label);
  }
  await assertAccessible(page, 'labelled');
  await page.setViewportSize({ width: 320, height: 640 });
  await assertAccessible(page, 'labelled, phone');
  assert.ok(await page.locator('#reviews-view').evaluate((card) => card.scrollWidth <= card.clientWidth));
});

test('own topics replace the sentiments, and are used again on another file', async (t) => {
  const { page } = await openApp(t, { mini: true });
  await labelFile(page, 'tickets.csv', numbered(21, 'Ticket'));
  await teach(page, ['billing', 'delivery', 'login']);
  assert.deepEqual(await shownLabels(page), ['billing', 'delivery', 'login']);
  const colours = await page
    .locator('#shares .bar')
    .evaluateAll((bars) => bars.map((bar) => getComputedStyle(bar).backgroundColor));
  assert.equal(new Set(colours).size, 3);
  await assertAccessible(page, 'own labels');

  await page.getByLabel('Rename login').fill('Billing');
  await page.keyboard.press('Enter');
  await page.getByText('There is a label “Billing” already.').waitFor();
  await page.getByLabel('Rename login').fill('account');
  await page.keyboard.press('Enter');
  const rows = await download(page, 'Download CSV');
  assert.match(linesOf(rows)[5], /,account,,checked,,$/);

  const asked = page.waitForEvent('dialog');
  await choose(page, 'next-week.csv', 'review\nHello\n');
  assert.equal((await asked).message(), 'The classifier that you have not saved will be lost. Continue?');
  await (await asked).dismiss();
  const classifier = await download(page, 'Save classifier');

  await page.reload();
  await choose(page, 'next-week.csv', ['review', ...numbered(21, 'Ticket').slice(6)].join('\n'));
  await button(page, 'Label 15 rows').waitFor();
  await choose(page, 'wrong.json', '[]', '#classifier-file');
  await page.getByText('This is not a classifier').waitFor();
  await choose(page, classifier.name, classifier.text, '#classifier-file');
  await page.getByText('Labelled 15 rows.').waitFor();
  assert.deepEqual((await shownLabels(page)).toSorted(), ['account', 'billing', 'delivery']);
  const withoutSentiment = linesOf(rows).map((line) => line.replace(/,[^,]+/, ''));
  assert.deepEqual(linesOf(await download(page, 'Download CSV')).slice(1), withoutSentiment.slice(7));
});

test('a removed label leaves the rows, and what is learned next', async (t) => {
  const { page } = await openApp(t);
  await labelFile(page, 'shop.csv', numbered(12, 'Parcel'));
  for (const row of [11, 12]) await rowLabel(page, row).selectOption('positive');
  for (const label of ['neutral', 'negative']) await button(page, `Remove ${label}`).click();
  assert.doesNotMatch((await download(page, 'Download CSV')).text, /negative/);
  await page.getByLabel('New label').fill('other');
  await button(page, 'Add label').click();
  await rowLabel(page, 1).selectOption('other');
  await button(page, /^Learn from/).click();
  await page.getByRole('alert').getByText('Pick “other” in two rows or more').waitFor();
  await rowLabel(page, 2).selectOption('other');
  await button(page, /^Learn from/).click();
  await page.getByText(/^Learned from/).waitFor();
  assert.deepEqual(await shownLabels(page), ['positive', 'other']);
});

test('a download brings its corrections back, and comes out the same again', async (t) => {
  const { page } = await openApp(t);
  await labelFile(page, 'shop.csv', numbered(8, 'Parcel'));
  await teach(page, ['late', 'broken']);
  await download(page, 'Save classifier');
  const [csv, excel] = [await download(page, 'Download CSV'), await download(page, 'Download Excel')];
  for (const { name, bytes } of [csv, excel]) {
    await page.reload();
    await choose(page, name, bytes);
    await button(page, 'Learn from 4 checked rows').waitFor();
    assert.equal(await rowLabel(page, 3).locator(':checked').textContent(), 'broken');
    assert.deepEqual(await download(page, 'Download CSV'), csv);
  }
});

test('a change of language in a run leaves three labels', async (t) => {
  const { page } = await openApp(t);
  await choose(page, 'long.csv', ['review', ...numbered(60, 'Parcel')].join('\n'));
  await clickOnceStarted(page, '#language');
  await button(page, 'Label 60 rows').click();
  await button(page, '标注 52 行').click();
  await page.getByText('已标注 60 行。').waitFor();
  assert.deepEqual(await shownLabels(page), ['positive', 'neutral', 'negative']);
});

test('Next shows every row once, whatever was corrected under a sort or a filter', async (t) => {
  const { page } = await openApp(t);
  const texts = numbered(30, 'Parcel');
  const earlier = texts.map((text, n) => `${text},positive,0.${50 + n},model,`);
  const lines = ['review,label,confidence,source,note', ...earlier, 'Bad,negative,0.99,model,'];
  await choose(page, 'a.csv', lines.join('\n'));
  await page.getByLabel('Order').selectOption('doubt');
  for (const row of [1, 2]) await page.getByLabel(`Row ${row} is checked`, { exact: true }).check();
  await button(page, 'Next').click();
  assert.deepEqual(await shownTexts(page), [...texts.slice(25), 'Bad']);

  await page.getByLabel('Order').selectOption('file');
  await page.getByLabel('Show').selectOption('positive');
  for (const row of [3, 4]) await rowLabel(page, row).selectOption('negative');
  await button(page, 'Next').click();
  assert.deepEqual(await shownTexts(page), texts.slice(25));
});

test('the app shows how it read a file, asks where that is unclear, and keeps its shape', async (t) => {
  const { page } = await openApp(t);
  await choose(page, 'bare.csv', 'pos,Good film\nneg,Bad film\n');
  await page.getByText('It is not plain where the texts are.').waitFor();
  await page.getByLabel('Header').selectOption({ label: 'None: the first row is data' });
  await button(page, 'Label 2 rows').waitFor();
  assert.deepEqual(await shownTexts(page), ['Good film', 'Bad film']);

  await choose(page, 'old.csv', Buffer.from('id;review\r\n1;Très déçu du café\r\n', 'latin1'));
  await page.getByText('1 row, 2 columns · windows-1252').waitFor();
  assert.deepEqual(await shownTexts(page), ['Très déçu du café']);

  await choose(page, 'api.json', '{"page": 1, "items": [{"id": 12345678901234567890, "text": "Fun \\ud83d"}]}');
  await page.getByText('api.json').waitFor();
  await button(page, 'Label 1 row').click();
  await page.getByText('Labelled 1 row.').waitFor();
  const { name, text } = await download(page, 'Download JSON');
  assert.equal(name, 'api-labelled.json');
  assert.ok(text.startsWith('{"page": 1, "items": [{"id": 12345678901234567890, "text": "Fun \\ud83d","label"'), text);
  assert.equal(JSON.parse(text).items[0].source, 'model');
});
