// What an index costs as a site grows, and how long a question takes in the browser, on one thread.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { launch } from '../../tests/browser/support/chromium.mjs';
import { serve } from '../../tests/browser/support/server.mjs';
import { PEERS } from '../paths.mjs';
import { figure, printTable, summary } from '../report.mjs';
import { build, written } from '../search/sites.mjs';

const SENTENCES_A_PAGE = 10;

/** The shops' own sentences, each with a number of its own so that none is embedded twice. */
function generated(pages) {
  const text = ['bicycles', 'clinic', 'software'].flatMap((name) => Object.values(written(name).files)).join('\n');
  const sentences = text.match(/^[A-Z][^|\n]*\.$/gm).flatMap((line) => line.split(/(?<=\.) /));
  const page = (at) => {
    const sentence = (_, nth) => `In branch ${at}, ${sentences[(at * 7 + nth * 13) % sentences.length]}`;
    return `# Branch ${at}\n\n${Array.from({ length: SENTENCES_A_PAGE }, sentence).join(' ')}\n`;
  };
  return { name: `pages-${pages}`, files: Object.fromEntries(Array.from({ length: pages }, (_, at) => [`${at}.md`, page(at)])) };
}

function timed(work) {
  const started = performance.now();
  return { ...work(), seconds: (performance.now() - started) / 1000 };
}

/** Runs in the page. */
async function ask(questions) {
  const time = async (work) => {
    const started = performance.now();
    await work();
    return performance.now() - started;
  };
  const { openIndex } = await import('/pkg/search.js');
  const firstResults = await time(async () => (await openIndex('/index/', { keywordsOnly: true })).search(questions[0]));
  const index = await openIndex('/index/');
  await index.answer(questions[0]);
  const answers = [];
  for (const question of questions) answers.push(await time(() => index.answer(question)));
  return { firstResults, answers };
}

/** @param {import('../main.mjs').Plan} plan */
export async function run({ sizes }) {
  const questions = written('clinic').questions.slice(0, 15).map(({ question }) => question);
  const browser = await launch();
  const rows = [];
  for (const pages of sizes.sitePages) {
    const site = generated(pages);
    rmSync(join(PEERS, 'search', site.name), { recursive: true, force: true });
    const { index, report, seconds } = timed(() => build(site));
    const again = timed(() => build({ ...site, files: { ...site.files, '0.md': '# Changed\n\nThis page is new.' } }));
    const parts = JSON.parse(readFileSync(join(index, 'index.json'))).pages;
    const gzipped = parts.reduce((sum, { name }) => sum + gzipSync(readFileSync(join(index, name))).length, 0);
    const server = await serve({ mounts: { '/index/': index } });
    const page = await browser.newPage();
    await page.goto(server.url);
    const { firstResults, answers } = await page.evaluate(ask, questions);
    await page.close();
    await server.close();
    const megabytes = [report.text_bytes, gzipped, report.vector_bytes].map((bytes) => figure(bytes / 1e6));
    rows.push([figure(pages), ...megabytes, ...[seconds, again.seconds, firstResults].map(figure), summary(answers)]);
  }
  await browser.close();
  const sizesHeader = ['text, MB', 'gzipped', 'vectors, MB'];
  printTable('Search', ['pages', ...sizesHeader, 'build, s', 'rebuild, s', 'first keyword results, ms', 'an answer, ms'], rows);
}
