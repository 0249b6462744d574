import { readFile } from 'node:fs/promises';
import { buildSite, watchedPage } from './app-support.mjs';
import { FOLDER } from './only-support.mjs';
import { launch } from './support/chromium.mjs';
import { serve } from './support/server.mjs';

/**
 * Gives the function with which a test opens the app's Reviews. They run on the tiny model, which is the quickest.
 * With `mini` they run on emo-mini, beside the smallest chat model.
 */
export async function reviewsApp(file) {
  const [tinySite, miniSite] = [await buildSite(file, 'tiny'), await buildSite(file, FOLDER, { mini: true })];
  const browser = await launch();
  file.after(() => browser.close());
  return async (t, { mini, prepare, ...settings } = {}) => {
    const server = await serve({ mounts: { '/': mini ? miniSite : tinySite }, isolated: true });
    t.after(() => server.close());
    prepare?.(server);
    const page = await watchedPage(t, await browser.newContext(settings));
    await page.goto(`${server.url}/#reviews`);
    return { server, page };
  };
}

export const button = (page, name) => page.getByRole('button', { name });

export const choose = (page, name, content, picker = '#file') =>
  page.locator(picker).setInputFiles({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });

export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  const bytes = await readFile(await file.path());
  return { name: file.suggestedFilename(), bytes, text: bytes.toString() };
}

export const linesOf = ({ text }) => text.trimEnd().split(/\r?\n/);
export const rowLabel = (page, row) => page.getByLabel(`Label of row ${row}`, { exact: true });
export const shownLabels = (page) => page.locator('#shares b').allTextContents();
export const shownTexts = (page) => page.locator('#rows td:nth-child(2)').allTextContents();
export const numbered = (count, noun) => Array.from({ length: count }, (_, n) => `${noun} ${n} came with ${n * 7} spoons`);

export async function labelFile(page, name, texts) {
  await choose(page, name, ['review', ...texts].join('\n'));
  await button(page, `Label ${texts.length} rows`).click();
  await page.getByText(`Labelled ${texts.length} rows.`).waitFor();
}

/** Adds the labels, gives each to two of the first rows, and learns. */
export async function teach(page, labels) {
  for (const [index, label] of labels.entries()) {
    await page.getByLabel('New label').fill(label);
    await button(page, 'Add label').click();
    for (const row of [1, 2]) await rowLabel(page, 2 * index + row).selectOption(label);
  }
  await button(page, /^Learn from/).click();
  await page.getByText(/^Learned from/).waitFor();
}

/** The download of a TSV file that needs no quotes, as an object for each row. */
export async function downloadedRows(page) {
  const { text } = await download(page, 'Download TSV');
  const [header, ...rows] = text.replace(/^\ufeff|\r?\n$/g, '').split(/\r?\n/).map((line) => line.split('\t'));
  return rows.map((cells) => Object.fromEntries(header.map((name, index) => [name, cells[index]])));
}
