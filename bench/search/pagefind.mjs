/** Prints how Pagefind does on XQuAD, in Chromium: `node bench/search/pagefind.mjs DATA_FOLDER`, after `./build.sh bench`. */
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launch } from '../../tests/browser/support/chromium.mjs';
import { serve } from '../../tests/browser/support/server.mjs';
import { PEERS } from '../paths.mjs';
import { percent, printTable } from '../report.mjs';
import { build, holds, xquad } from './sites.mjs';

/** The excerpt of its first result. @type {(page: import('playwright-core').Page, questions: string[]) => Promise<(string | null)[]>} */
const pagefinds = (page, questions) =>
  page.evaluate(async (questions) => {
    const { search } = await import('/pagefind/pagefind.js');
    const quotes = [];
    for (const question of questions) {
      const first = await (await search(question)).results[0]?.data();
      quotes.push(first ? new DOMParser().parseFromString(first.excerpt, 'text/html').body.textContent : null);
    }
    return quotes;
  }, questions);

/** @type {(pages: string, out: string) => Promise<void>} */
async function indexWithPagefind(pages, out) {
  const pagefind = await import(pathToFileURL(join(PEERS, 'node_modules/pagefind/lib/index.js')));
  const { index } = await pagefind.createIndex();
  await index.addDirectory({ path: pages });
  await index.writeFiles({ outputPath: out });
  await pagefind.close();
}

const [folder] = process.argv.slice(2);
const browser = await launch();
const rows = [];
for (const site of ['en', 'zh'].map((language) => xquad(folder, language, 'second'))) {
  const { pages, index } = build(site);
  await indexWithPagefind(pages, `${index}-pagefind`);
  const server = await serve({ mounts: { '/pagefind/': `${index}-pagefind` }, files: { '/': `<!doctype html><html lang="${site.language}">` } });
  const page = await browser.newPage();
  await page.goto(server.url);
  const quotes = await pagefinds(page, site.questions.map(({ question }) => question));
  const marks = site.questions.map((question, at) => (quotes[at] === null ? question.answers.length === 0 : holds(quotes[at], question)));
  const shares = [true, false].map((isAnswerable) => {
    const own = marks.filter((_, at) => site.questions[at].answers.length > 0 === isAnswerable);
    return percent(own.filter(Boolean).length / own.length);
  });
  rows.push([site.name, ...shares]);
  await page.close();
  await server.close();
}
await browser.close();
printTable("Pagefind's first excerpt", ['', 'right', 'rightly none'], rows);
