// Reviews must not lose or overwrite what a visitor has done.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './app-support.mjs';
import { button, choose, download, downloadedRows, labelFile, linesOf, reviewsApp } from './reviews-support.mjs';
import { rowLabel, shownLabels, shownTexts, teach } from './reviews-support.mjs';

const openApp = await reviewsApp({ after });

const TEXTS = [
  'I was charged twice, which is outrageous',
  'The invoice was clear and fair, thank you',
  'The parcel came early, wonderful',
  'The courier lost my parcel, awful',
  'My card was billed on Monday',
  'The parcel is due on Tuesday',
  'I love how easy paying is',
  'Terrible, the van never came',
];

const pickedLabels = (page) => page.locator('#rows select :checked').allTextContents();
const columnOf = async (page, name) => (await downloadedRows(page)).map((row) => row[name]);
const tick = (page, row) => page.getByLabel(`Row ${row} is checked`, { exact: true }).check();

async function labelled(t, { texts = TEXTS, mini = true } = {}) {
  const { page } = await openApp(t, { mini });
  page.on('dialog', (dialog) => dialog.accept());
  await labelFile(page, 'shop.tsv', texts);
  return { page, before: await pickedLabels(page) };
}

async function addLabels(page, labels) {
  for (const label of labels) {
    await page.getByLabel('New label').fill(label);
    await button(page, 'Add label').click();
  }
}

test('opening a classifier keeps the labels that were there, and can be undone', async (t) => {
  const { page, before } = await labelled(t);
  await teach(page, ['billing', 'delivery']);
  const classifier = await download(page, 'Save classifier');
  await labelFile(page, 'next.tsv', TEXTS);
  await rowLabel(page, 5).selectOption('negative');
  before[4] = 'negative';
  await choose(page, classifier.name, classifier.text, '#classifier-file');
  await page.getByText(/^Using .* Labelled 8 rows/).waitFor();
  assert.deepEqual(await columnOf(page, 'sentiment'), before);
  assert.deepEqual(await shownLabels(page), ['billing', 'delivery']);

  await button(page, 'Undo opening the classifier').click();
  assert.deepEqual(await pickedLabels(page), before);
  const fifth = (await downloadedRows(page))[4];
  assert.deepEqual([fifth.source, fifth.sentiment], ['checked', undefined]);
});

test('the rows of a removed label take another, and get it back with Undo', async (t) => {
  const { page, before } = await labelled(t);
  await tick(page, 1);
  await button(page, 'Remove negative').click();
  const now = await columnOf(page, 'label');
  assert.ok(now.every((label) => ['positive', 'neutral'].includes(label)), `${now}`);
  assert.ok(now.every((label, index) => label === before[index] || before[index] === 'negative'));

  await rowLabel(page, 4).selectOption('positive');
  await button(page, 'Undo removing the label').click();
  assert.deepEqual(await pickedLabels(page), before.with(3, 'positive'));
  await button(page, 'Learn from 2 checked rows').waitFor();
});

test('Learn shows the rows that it changed, and can be undone', async (t) => {
  const { page } = await openApp(t, { mini: true });
  // These labels are all positive, so learning changes those of the two complaints.
  const rows = ['I love it', 'Terrible', 'Wonderful', 'Awful'].map((text) => `${text}\tpositive\t0.6\tmodel\t\tpositive`);
  const header = 'review\tlabel\tconfidence\tsource\tnote\tpredicted';
  await choose(page, 'shop.tsv', [header, ...rows, 'Dreadful\tnegative\t\tchecked\t\t'].join('\n'));
  await button(page, /^Learn from 1/).click();
  await page.getByText(/2 other labels changed/).waitFor();
  await button(page, 'See the 2 changed rows').click();
  assert.deepEqual(await shownTexts(page), ['Terrible', 'Awful']);
  assert.deepEqual(await page.locator('#rows .was').allTextContents(), ['was positive', 'was positive']);
  await assertAccessible(page, 'changed rows');
  await button(page, 'Undo learning').click();
  assert.deepEqual(await pickedLabels(page), ['positive', 'positive', 'positive', 'positive', 'negative']);
  assert.equal(await button(page, 'Save classifier').isVisible(), false);
});

test('a label that was edited in a spreadsheet outlasts learning', async (t) => {
  const { page } = await labelled(t);
  const lines = linesOf(await download(page, 'Download TSV'));
  await choose(page, 'edited.tsv', lines.with(7, lines[7].replace('positive', 'Negative')).join('\r\n'));
  await page.getByText('edited.tsv').waitFor();
  await tick(page, 1);
  await button(page, /^Learn from/).click();
  await page.getByText(/^Learned from/).waitFor();
  const { label, source } = (await downloadedRows(page))[6];
  assert.deepEqual([label, source], ['negative', 'checked']);
});

test("an earlier release's download cannot show its edits, so learning keeps all its labels in a column", async (t) => {
  const { page } = await openApp(t, { mini: true });
  const rows = ['I love it\tnegative\t0.9\tmodel\t', 'Terrible\tnegative\t\tchecked\t', 'Lovely\tpositive\t\tchecked\t'];
  await choose(page, 'old.tsv', ['review\tlabel\tconfidence\tsource\tnote', ...rows].join('\n'));
  await button(page, /^Learn from 2/).click();
  await page.getByText(/^Learned from/).waitFor();
  const [{ label, earlier_label: earlier }] = await downloadedRows(page);
  assert.deepEqual([label, earlier], ['positive', 'negative']);
});

test('the guard of a cell is no part of its text when the file comes back', async (t) => {
  const texts = ['- too small', '@shop thank you'];
  const { page } = await labelled(t, { texts, mini: false });
  const file = await download(page, 'Download TSV');
  await choose(page, file.name, file.bytes);
  await page.getByText(file.name).waitFor();
  assert.deepEqual(await shownTexts(page), texts);
  assert.deepEqual(await download(page, 'Download TSV'), file);
});

test("the top button labels with the visitor's own topics or emotions", async (t) => {
  const { page } = await openApp(t, { mini: true });
  page.on('dialog', (dialog) => dialog.accept());
  await choose(page, 'shop.tsv', ['review', ...TEXTS].join('\n'));
  await addLabels(page, ['billing', 'delivery']);
  await page.locator('#run').click();
  await page.getByText(/^Labelled 8|in two rows or more: billing, delivery/).waitFor();
  assert.deepEqual(await shownLabels(page), ['billing', 'delivery']);
  for (const row of [1, 2, 3, 4]) await rowLabel(page, row).selectOption(row < 3 ? 'billing' : 'delivery');
  await button(page, 'Label 4 rows with your labels').click();
  await page.getByText(/^Learned from/).waitFor();
  assert.deepEqual(new Set(await pickedLabels(page)), new Set(['billing', 'delivery']));

  await choose(page, 'diary.tsv', 'text\nI am so happy\nI am furious\n');
  await page.getByText('diary.tsv').waitFor();
  await addLabels(page, ['joy', 'anger']);
  await button(page, 'Label 2 rows').click();
  await page.getByText('Labelled 2 rows.').waitFor();
  assert.deepEqual(await pickedLabels(page), ['joy', 'anger']);
});

test('ticked sentiments are not mixed into own topics, unless that is asked for', async (t) => {
  const { page, before } = await labelled(t);
  for (const row of [5, 6, 7, 8]) await tick(page, row);
  await teach(page, ['billing', 'delivery']);
  assert.deepEqual(await shownLabels(page), ['billing', 'delivery']);
  assert.deepEqual(await columnOf(page, 'sentiment'), before);

  await button(page, 'Undo learning').click();
  for (const row of [1, 2]) await rowLabel(page, row + 4).selectOption(row === 1 ? 'positive' : 'negative');
  await page.getByLabel('Learn the sentiments together with my own labels').check();
  await button(page, 'Learn from 8 checked rows').click();
  await page.getByText(/^Learned from 8/).waitFor();
  assert.deepEqual(await shownLabels(page), ['positive', 'negative', 'billing', 'delivery']);
});

test("a download's labels stay with the column that they were given for", async (t) => {
  const { page } = await openApp(t);
  const column = page.getByLabel('Column with the text');
  await choose(page, 'shop.tsv', 'title\treview\nGood one\tIt broke\nBad one\tIt works\n');
  await column.selectOption({ label: 'title' });
  await button(page, 'Label 2 rows').click();
  await page.getByText('Labelled 2 rows.').waitFor();
  const [labels, file] = [await pickedLabels(page), await download(page, 'Download TSV')];
  await choose(page, file.name, file.bytes);
  await page.getByText(file.name).waitFor();
  const opensOn = await shownTexts(page);

  await column.selectOption({ label: 'review' });
  assert.deepEqual(await shownLabels(page), []);
  assert.deepEqual(opensOn, ['Good one', 'Bad one']);
  await button(page, 'Label 2 rows').click();
  await page.getByText('Labelled 2 rows.').waitFor();
  const rows = await downloadedRows(page);
  assert.deepEqual([rows.map((row) => row.label), rows.map((row) => row.emo_label)], [labels, await pickedLabels(page)]);
});

test('a wrongly guessed encoding can be corrected, and checked rows stay checked', async (t) => {
  const { page } = await openApp(t);
  // These two characters of GBK are valid UTF-8 too.
  await choose(page, 'old.tsv', Buffer.from('id\treview\n1\t\xd2\xbb\xd6\xb1\n2\tFine\n', 'latin1'));
  await addLabels(page, ['mine']);
  await rowLabel(page, 2).selectOption('mine');
  await page.getByLabel('Encoding').selectOption('GBK');
  await page.locator('#rows').getByText('一直').waitFor();
  const [first, second] = await downloadedRows(page);
  assert.deepEqual([first.review, second.label], ['一直', 'mine']);
});

test('the shares add up to 100%', async (t) => {
  const { page } = await openApp(t);
  const rows = [...'aaabbbcc'].map((label) => `Some text,${label},,checked,`);
  await choose(page, 'a.csv', ['review,label,confidence,source,note', ...rows].join('\n'));
  await page.getByText('a.csv').waitFor();
  assert.deepEqual(await page.locator('#shares span').allTextContents(), [' 3 · 38%', ' 3 · 37%', ' 2 · 25%']);
});
