import { readFile } from 'node:fs/promises';
import { buildSite, watchedPage } from './app-support.mjs';
import { launch } from './support/chromium.mjs';
import { serve } from './support/server.mjs';

/** Builds the app on the tiny model, and gives the function with which a test opens its Reviews. */
export async function reviewsApp(file) {
  const site = await buildSite(file, 'tiny');
  const browser = await launch();
  file.after(() => browser.close());
  return async (t, { prepare, ...settings } = {}) => {
    const server = await serve({ mounts: { '/': site }, isolated: true });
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
