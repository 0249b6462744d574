// Aspects and themes natively: from the server, and the same from the command.
import assert from 'node:assert/strict';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { run } from '../browser/support/native.mjs';
import { scratch } from '../browser/support/project.mjs';
import { MODELS } from '../browser/support/server.mjs';
import { ASPECTS, CHINESE_REVIEWS, REVIEWS, ROWS, TAKEAWAY } from '../takeaway.mjs';
import { EMOCHAT, serverFor, startServer } from './support.mjs';

const server = await startServer('emo-mini');
after(server.stop);

const themesOf = (texts, options) => server.post('/themes', { texts, ...options });
const emochat = (words, { cwd, model = 'emo-mini' } = {}) => run(EMOCHAT, [...words, '--model', join(MODELS, model)], { cwd });
const rowsOf = (theme) => ROWS.flatMap(({ themes }, row) => (themes.split(',').includes(theme) ? [row] : []));

function assertWellFormed(themes, texts) {
  for (const { name, rows, labels, quotes } of themes) {
    assert.ok(quotes.length === 2 || quotes.length === 3, name);
    for (const part of [name, ...quotes]) assert.ok(part && rows.some((row) => texts[row].includes(part)), part);
    assert.ok(Math.abs(Object.values(labels).reduce((sum, share) => sum + share) - 1) < 1e-9);
  }
}

test('themes are what recurs, largest first, without bare verdicts or lone rows', async () => {
  const themes = await themesOf(REVIEWS);
  assertWellFormed(themes, REVIEWS);
  const named = (pattern) => themes.filter(({ name }) => pattern.test(name));
  const [[cold], late, [burger]] = [/cold.*fries|fries.*cold/i, /deliver|late/i, /burger/i].map(named);
  // A late delivery and a slow one may be two themes.
  const lateRows = late.flatMap(({ rows }) => rows).sort((a, b) => a - b);
  assert.deepEqual([cold.rows, lateRows, burger.rows], ['cold', 'late', 'burger'].map(rowsOf));
  assert.deepEqual([themes.length, themes[0]], [2 + late.length, cold]);
  assert.deepEqual(burger.labels, { positive: 1, neutral: 0, negative: 0 });
  assert.ok(cold.labels.negative > 0.8);
  assert.deepEqual(await themesOf(REVIEWS, { limit: 1 }), [cold]);
});

test("the rows' order, and blank rows among them, change only the indices", async () => {
  const texts = REVIEWS.toReversed().flatMap((text) => [' ', text]);
  const moved = (theme) => ({ ...theme, rows: theme.rows.map((row) => texts.length - 1 - 2 * row).reverse() });
  assert.deepEqual(await themesOf(texts), (await themesOf(REVIEWS)).map(moved));
});

test('Chinese themes have names of whole words', async () => {
  const themes = await themesOf(CHINESE_REVIEWS);
  assertWellFormed(themes, CHINESE_REVIEWS);
  assert.deepEqual(themes.map(({ rows }) => rows), [[0, 1, 2, 7], [1, 3, 5]]);
  assert.match(themes[0].name, /^(送餐|配送)(速度)?太慢了?$/);
  assert.match(themes[1].name, /^卷饼(很好吃|真好吃|味道不错)$/);
});

test('few, blank, repeated and odd texts give the themes that they have', async () => {
  for (const texts of [[], [''], ['?!', '😀', '\n'], ['The fries were cold'], ['The fries were cold', 'My card was declined']])
    assert.deepEqual(await themesOf(texts), [], String(texts));
  const repeated = [...Array(5_000).fill('The fries were cold'), 'x'.repeat(2_000), 'İİ ﷺ, é́ - and 的'];
  const themes = await themesOf(repeated);
  assertWellFormed(themes, repeated);
  assert.deepEqual(themes.map(({ rows }) => rows.length), [5_000]);
});

test('the command gives what the server gives, and a column for each aspect', async (t) => {
  const json = async (...words) => (await emochat([...words, '--json'])).stdout.trim().split('\n').map((line) => JSON.parse(line));
  const [file, aspects] = [['--file', TAKEAWAY], ['--aspects', ASPECTS.join()]];
  assert.deepEqual(await json('themes', ...file), [await themesOf(REVIEWS)]);

  const [blank, ...batch] = await server.post('/aspects/batch', { texts: [' ', ...REVIEWS], aspects: ASPECTS });
  assert.deepEqual(blank, []);
  assert.deepEqual((await json('aspects', ...file, ...aspects)).map((row) => row.aspects), batch);
  const text = 'The delivery was really late';
  const single = await server.post('/aspects', { text, aspects: ASPECTS });
  assert.deepEqual([single, ...(await json('aspects', text, ...aspects))], Array(2).fill(batch[REVIEWS.indexOf(text)]));
  assert.match((await emochat(['aspects', text, ...aspects])).stdout, /^delivery\tnegative\t[01]\.\d{3}\t.*late\n$/);

  const cwd = await scratch(t);
  await emochat(['aspects', ...file, ...aspects, '--out', 'out.tsv'], { cwd });
  const lines = (await readFile(join(cwd, 'out.tsv'), 'utf8')).trim().split(/\r?\n/);
  const cells = (opinions) => ASPECTS.map((name) => opinions.find(({ aspect }) => aspect === name)?.label ?? '');
  assert.deepEqual(lines.map((line) => [...line.split('\t'), '', '', ''].slice(4, 7)), [ASPECTS, ...batch.map(cells)]);
});

test('a bad request is refused, with its cause', async () => {
  for (const [path, body, code, cause] of [
    ['/aspects', { text: 'Hi' }, 'invalid_option', /one or more aspects/],
    ['/aspects', { text: ' ', aspects: ASPECTS }, 'empty_input', /empty/],
    ['/aspects', { text: 'Hi', aspects: ['food', 'Food '] }, 'invalid_option', /twice/],
    ['/aspects', { text: 'Hi', aspects: ['food', ''] }, 'invalid_option', /blank/],
    ['/aspects', { text: 'Hi', aspects: Array.from({ length: 33 }, (_, at) => `part ${at}`) }, 'input_too_large', /32/],
    ['/aspects', { text: 'Hi', aspects: ASPECTS, labels: ['joy', 'anger'] }, 'invalid_option', /labels/],
    ['/themes', { texts: [], limit: 0 }, 'invalid_option', /limit/],
    ['/themes', { texts: Array(200_001).fill('') }, 'input_too_large', /200000/],
    ['/emo', { text: 'Hi', aspects: ASPECTS }, 'invalid_option', /aspects/],
  ]) {
    const { error } = await server.post(path, body);
    assert.equal(error.code, code);
    assert.match(error.message, cause);
  }
});

test('on a chat model the error names emo-mini', async (t) => {
  const tiny = await serverFor(t, 'tiny');
  for (const [path, body] of [['/aspects', { text: 'Hi', aspects: ASPECTS }], ['/themes', { texts: REVIEWS }]]) {
    const { error } = await tiny.post(path, body);
    assert.equal(error.code, 'unsupported_model');
    assert.match(error.message, /emo-mini/);
  }
});

test('a report that fails leaves every file as it was', async (t) => {
  const cwd = await scratch(t);
  const files = { 'blank.csv': 'id,text\n1,\n', 'report.html': 'the last one', 'reviews.txt': REVIEWS.join('\n') };
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  const report = (file, out, model) => emochat(['report', '--file', file, '--out', out], { cwd, model });
  await assert.rejects(report('reviews.txt', 'report.html', 'tiny'), /emo-mini/);
  await assert.rejects(report('reviews.txt', 'reviews.txt'), /would replace/);
  await assert.rejects(report('blank.csv', 'report.html'), /no texts/);
  const left = await Promise.all((await readdir(cwd)).map(async (name) => [name, await readFile(join(cwd, name), 'utf8')]));
  assert.deepEqual(Object.fromEntries(left), files);
});
