// The app's downloads, as a spreadsheet program sees them. Needs Debian's libreoffice-calc-nogui.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { scratchFolder } from '../browser/app-support.mjs';
import { button, choose, download, reviewsApp } from '../browser/reviews-support.mjs';

const openApp = await reviewsApp({ after });
const folder = await scratchFolder({ after });

/** LibreOffice's numbers for the languages whose way of writing numbers an import follows. */
const [ENGLISH, GERMAN, CHINESE] = [1033, 1031, 2052];

/** Opens a file in LibreOffice and saves it again as `format`. */
async function convert({ name, bytes }, format, importOptions) {
  await writeFile(join(folder, name), bytes);
  const filter = importOptions ? [`--infilter=Text - txt - csv (StarCalc):${importOptions}`] : [];
  const profile = `-env:UserInstallation=${pathToFileURL(join(folder, 'profile'))}`;
  const words = [profile, '--headless', ...filter, '--convert-to', format, '--outdir', 'out', name];
  await promisify(execFile)('soffice', words, { cwd: folder });
  return readFile(join(folder, 'out', name.replace(/[^.]+$/, format)));
}

/** A sheet's rows, with numbers as numbers. Fails if any cell became a formula. */
async function opened(page, file, importOptions) {
  const xml = (await convert(file, 'fods', importOptions)).toString();
  assert.doesNotMatch(xml, /table:formula=/);
  return page.evaluate((xml) => {
    const all = (parent, tag) => [...parent.getElementsByTagName(tag)];
    const valuesOf = (cell) => {
      const isNumber = cell.getAttribute('office:value-type') === 'float';
      const lines = all(cell, 'text:p').map((line) => line.textContent);
      const value = isNumber ? Number(cell.getAttribute('office:value')) : lines.join('\n');
      return Array(Math.min(9, cell.getAttribute('table:number-columns-repeated') ?? 1)).fill(value);
    };
    const rows = all(new DOMParser().parseFromString(xml, 'text/xml'), 'table:table-row');
    return rows.map((row) => all(row, 'table:table-cell').flatMap(valuesOf)).filter((row) => row.some(Boolean));
  }, xml);
}

const CASES = [
  { name: 'commas', separator: ',', language: ENGLISH, heading: 'review', text: 'Good, "very"\ngood' },
  { name: 'semicolons', separator: ';', language: GERMAN, heading: 'review', text: 'Schön; 1,5 Tage für 9 €' },
  { name: 'Chinese', separator: ',', language: CHINESE, heading: '评论', text: '味道很好，送得也快', locale: 'zh-CN' },
];

for (const { name, separator, language, heading, text, locale } of CASES) {
  test(`LibreOffice opens both downloads of a file with ${name}`, async (t) => {
    const { page } = await openApp(t, { locale });
    const rows = [
      ['id', heading],
      [1, `"${text.replaceAll('"', '""')}"`],
      [2, '=1+1'],
    ];
    await choose(page, `${name}.csv`, rows.map((row) => row.join(separator)).join('\r\n'));
    await button(page, /^(Label 2 rows|标注 2 行)$/).click();
    await page.getByText(/^(Labelled 2 rows|已标注 2 行)/).waitFor();
    const labels = await page.locator('#rows select :checked').allTextContents();
    assert.match(labels[0], locale ? /^(正面|中性|负面)$/ : /^(positive|neutral|negative)$/);

    // 34 is the quote and 76 is UTF-8.
    const csvOptions = `${separator.charCodeAt(0)},34,76,1,,${language}`;
    const [csv, excel] = [await download(page, /CSV$/), await download(page, /Excel$/)];
    for (const [file, options, formula] of [
      [csv, csvOptions, "'=1+1"],
      [excel, undefined, '=1+1'],
    ]) {
      const [header, first, second, ...more] = await opened(page, file, options);
      assert.deepEqual(header.slice(0, 6), ['id', heading, 'label', 'confidence', 'source', 'note']);
      assert.deepEqual(first.slice(0, 3), [1, text, labels[0]]);
      assert.deepEqual([...second.slice(0, 3), more], [2, formula, labels[1], []]);
      assert.ok(typeof first[3] === 'number' && first[3] >= 0.5 && first[3] <= 1, `confidence ${first[3]}`);
    }

    await choose(page, 'saved.xlsx', await convert(csv, 'xlsx', csvOptions));
    await page.getByText('saved.xlsx').waitFor();
    assert.deepEqual(await page.locator('#rows td:nth-child(2)').allTextContents(), [text, '=1+1']);
    assert.deepEqual(await page.locator('#rows select :checked').allTextContents(), labels);
  });
}
