// Checks the manual's length, and the links between the project's pages.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { marked } from 'marked';
import { ROOT } from '../browser/support/server.mjs';
import { ALL_PAGES, MANUAL, readPage } from './pages.mjs';

const MOST_WORDS = 18_000;

/** @type {(page: string, types: string[]) => import('marked').Tokens.Generic[]} */
function tokensOf(page, types) {
  const found = [];
  marked.walkTokens(marked.lexer(readPage(page)), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** The anchors that GitHub gives a page's headings. @type {(page: string) => string[]} */
const anchorsOf = (page) => tokensOf(page, ['heading']).map(({ text }) => text.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));

/** @type {(page: string) => { link: string, file: string, anchor?: string }[]} */
function localLinksOf(page) {
  const addresses = tokensOf(page, ['link', 'image']).map(({ href }) => href);
  return addresses
    .filter((href) => !URL.canParse(href))
    .map((href) => {
      const [path, anchor] = href.split('#');
      return { link: `${page}: ${href}`, file: path ? join(dirname(page), path) : page, anchor };
    });
}

test(`the manual has at most ${MOST_WORDS} words, counted as wc does`, () => {
  const words = MANUAL.flatMap((page) => readPage(page).match(/\S+/g)).length;
  assert.ok(words <= MOST_WORDS, `It has ${words}. Say less, or move internals beside the code.`);
});

test('every link leads to a file and a heading that exist', () => {
  const broken = ALL_PAGES.flatMap(localLinksOf).filter(
    ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  assert.deepEqual(broken.map(({ link }) => link), []);
});

test('the README links to every page of the manual', () => {
  const linked = ['README.md', ...localLinksOf('README.md').map(({ file }) => file)];
  assert.deepEqual(MANUAL.filter((page) => !linked.includes(page)), []);
});
