/** The sites that search is fitted and measured on, each with its questions. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EMOCHAT, PEERS, ROOT } from '../paths.mjs';
import { readTable } from '../sentiment/rows.mjs';

/**
 * @typedef {{ question: string, answers: string[] }} Question No answers: the site does not say.
 * @typedef {{ name: string, language: string, files: Record<string, string>, questions: Question[] }} Site
 */

const escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** A page for each article, without its last paragraph. @returns {Site} */
export function xquad(folder, language, half) {
  const { data } = JSON.parse(readFileSync(join(folder, `xquad_${language}.json`), 'utf8'));
  const site = { name: `xquad-${language}-${half}`, language, files: {}, questions: [] };
  for (const [index, { title, paragraphs }] of (half === 'first' ? data.slice(0, 12) : data.slice(12)).entries()) {
    const body = paragraphs.slice(0, -1).map(({ context }) => `<p>${escape(context)}</p>`);
    site.files[`${index}.html`] =
      `<!doctype html><html lang="${language}"><meta charset="utf-8"><h1>${escape(title.replaceAll('_', ' '))}</h1>${body.join('')}`;
    for (const [at, { qas }] of paragraphs.entries()) {
      const answersOf = (qa) => (at < body.length ? qa.answers.map(({ text }) => text) : []);
      site.questions.push(...qas.map((qa) => ({ question: qa.question, answers: answersOf(qa) })));
    }
  }
  return site;
}

/** One of the model-written sites: each top heading starts a page. @returns {Site} */
export function written(name) {
  const path = join(ROOT, 'bench/search/sites', name);
  const pages = readFileSync(`${path}.md`, 'utf8').split(/^(?=# )/m);
  return {
    name,
    language: name.endsWith('-zh') ? 'zh' : 'en',
    files: Object.fromEntries(pages.map((page, index) => [`${index}.md`, page])),
    questions: readTable(`${path}.tsv`).map(({ question, answer }) => ({ question, answers: answer === '-' ? [] : [answer] })),
  };
}

/** Writes the site and indexes it. @type {(site: Site) => { pages: string, index: string, report: object }} */
export function build({ name, files }) {
  const [pages, index] = ['pages', 'index'].map((part) => join(PEERS, 'search', name, part));
  rmSync(pages, { recursive: true, force: true });
  mkdirSync(pages, { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(pages, file), text);
  const report = JSON.parse(execFileSync(EMOCHAT, ['index', pages, '--out', index, '--json'], { stdio: 'pipe' }));
  return { pages, index, report };
}

const bare = (text) => text.replace(/\s/g, '');

/** @type {(quote: string, question: Question) => boolean} */
export const holds = (quote, { answers }) => answers.some((answer) => bare(quote).includes(bare(answer)));
