/** Prints the accuracy table of docs/search.md: `node bench/search/main.mjs DATA_FOLDER`. */
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launch } from '../../tests/browser/support/chromium.mjs';
import { serve } from '../../tests/browser/support/server.mjs';
import { PEERS } from '../paths.mjs';
import { percent, printTable, progress } from '../report.mjs';
import { build, holds, written, xquad } from './sites.mjs';

/** @typedef {(string | null)[]} Quotes One for each question. */

/** @type {(page: import('playwright-core').Page, questions: string[], keywordsOnly: boolean) => Promise<Quotes>} */
const ours = (page, questions, keywordsOnly) =>
  page.evaluate(
    async ([questions, keywordsOnly]) => {
      const index = await (await import('/pkg/search.js')).openIndex('/index/', { keywordsOnly });
      const quotes = [];
      for (const question of questions) quotes.push((await index.answer(question))?.quote ?? null);
      return quotes;
    },
    [questions, keywordsOnly],
  );

/** The excerpt of its first result. @type {(page: import('playwright-core').Page, questions: string[]) => Promise<Quotes>} */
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

/** @type {(questions: import('./sites.mjs').Question[], quotes: Quotes) => string} */
function cell(questions, quotes) {
  const marks = questions.map((question, at) => (quotes[at] === null ? question.answers.length === 0 : holds(quotes[at], question)));
  const share = (wanted) => {
    const own = marks.filter((_, at) => wanted(questions[at].answers.length > 0));
    return percent(own.filter(Boolean).length / own.length);
  };
  return [share((answerable) => answerable), share((answerable) => !answerable), share(() => true)].join(' / ');
}

const [folder] = process.argv.slice(2);
const browser = await launch();
const rows = [];
for (const site of [written('coffee'), xquad(folder, 'en', 'second'), xquad(folder, 'zh', 'second')]) {
  const { pages, index } = build(site);
  const isHtml = site.name.startsWith('xquad');
  if (isHtml) await indexWithPagefind(pages, `${index}-pagefind`);
  const files = { '/': `<!doctype html><html lang="${site.language}">` };
  const server = await serve({ mounts: { '/index/': index, '/pagefind/': `${index}-pagefind` }, files });
  const page = await browser.newPage();
  await page.goto(server.url);
  const texts = site.questions.map(({ question }) => question);
  const answerable = site.questions.filter(({ answers }) => answers.length > 0).length;
  const results = [await ours(page, texts, false), await ours(page, texts, true), isHtml && (await pagefinds(page, texts))];
  rows.push([site.name, `${answerable} + ${texts.length - answerable}`, ...results.map((quotes) => (quotes ? cell(site.questions, quotes) : ''))]);
  progress(rows.at(-1).join(', '));
  await page.close();
  await server.close();
}
await browser.close();
printTable('Right quote / rightly none / both together', ['', 'questions', 'emochat', 'BM25 alone', 'Pagefind'], rows);
