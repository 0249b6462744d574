/** The sites that search is fitted and measured on, each with its questions. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { EMOCHAT, PEERS, ROOT } from '../paths.mjs';
import { fixedSample, readTable } from '../sentiment/rows.mjs';

/**
 * @typedef {{ question: string, answers: string[], anyCase?: boolean }} Question No answers: the site does not say.
 * @typedef {{ text: string, signals: Record<string, number>, score: number, is_answer: boolean, is_barred: boolean }} Candidate
 * @typedef {{ name: string, language: string, files: Record<string, string | Buffer>, questions: Question[] }} Site
 */

const HERE = join(ROOT, 'bench/search');
const OUT_OF_SCOPE = 'NO_NODES_DETECTED';

const escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
export const languageOf = (name) => (name.endsWith('-zh') ? 'zh' : 'en');

/** A quote is right if it holds any of a row's answers, which ` | ` divides. @type {(name: string, anyCase: boolean) => Question[]} */
const questionsOf = (name, anyCase) =>
  readTable(join(HERE, `sites/${name}.tsv`)).map(({ question, answer }) => ({ question, answers: answer === '-' ? [] : answer.split(' | '), anyCase }));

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
  const pages = readFileSync(join(HERE, `sites/${name}.md`), 'utf8').split(/^(?=# )/m);
  const files = Object.fromEntries(pages.map((page, index) => [`${index}.md`, page]));
  return { name, language: languageOf(name), files, questions: questionsOf(name, false) };
}

/** Where each real site's pages are, and their names. All but the first come with a Debian package. */
const REAL_SITES = {
  'site-policy': ['site-policy', /\.md$/],
  'debian-faq': ['/usr/share/doc/debian/FAQ', /^[^/]*\.en\.html$/],
  'debian-faq-zh': ['/usr/share/doc/debian/FAQ/zh-cn', /\.html$/],
  'debian-reference': ['/usr/share/debian-reference', /^ch0[145]\.en\.html$/],
  'debian-reference-zh': ['/usr/share/debian-reference', /^ch0[145]\.zh-cn\.html$/],
  'maint-guide-zh': ['/usr/share/doc/maint-guide-zh-cn/html', /\.html$/],
  'python-faq': ['/usr/share/doc/python3.11/html/faq', /\.html$/],
};

/** A real site, with model-written questions. @returns {Site} */
export function real(folder, name) {
  const [place, pattern] = REAL_SITES[name];
  const root = place.startsWith('/') ? place : join(folder, place);
  const paths = readdirSync(root, { recursive: true }).filter((path) => pattern.test(path));
  const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path))]));
  return { name, language: languageOf(name), files, questions: questionsOf(name, true) };
}

/** Legal texts that every Debian system has, and those of `doc-debian`. A short numbered line is a heading. @returns {Site} */
export function licences() {
  const texts = [
    ...['Apache-2.0', 'Artistic', 'CC0-1.0', 'GFDL-1.3', 'GPL-3', 'MPL-2.0'].map((name) => [name, readFileSync(`/usr/share/common-licenses/${name}`)]),
    ...['constitution', 'social-contract'].map((name) => [name, gunzipSync(readFileSync(`/usr/share/doc/debian/${name}.txt.gz`))]),
  ];
  const page = ([name, text]) => {
    const blocks = String(text).replace(/^\*|\*$|[-=_*]{4,}/gm, '').split(/\n\s*\n|\n(?= +\d+\. )/);
    const tagged = blocks.map((block) => escape(block.trim())).map((block) => (/^[\dA-B.]+ .{3,50}(?<![;,])$/.test(block) ? `<h2>${block}</h2>` : `<p>${block}</p>`));
    return [`${name}.html`, `<!doctype html><meta charset="utf-8"><h1>${name}</h1>${tagged.join('')}`];
  };
  return { name: 'licences', language: 'en', files: Object.fromEntries(texts.map(page)), questions: questionsOf('licences', true) };
}

/**
 * A shop's live chat from HINT3, which has intents and no answers. The model-written pages have a paragraph for each
 * intent but small talk. A message is answered by any sentence of its intent's paragraph. @returns {Site}
 */
export function shop(folder, name, most = Infinity) {
  const paragraphs = readTable(join(HERE, `shops/${name}.tsv`));
  const files = {};
  for (const { title, heading, text } of paragraphs) files[`${title}.md`] = `${files[`${title}.md`] ?? `# ${title}`}\n\n## ${heading}\n\n${text}`;
  const answers = new Map(paragraphs.map(({ intent, text }) => [intent, text.split(/(?<=\.) /)])).set(OUT_OF_SCOPE, []);
  const messages = readTable(join(folder, 'customers.tsv')).filter((row) => row.shop === name && row.part === 'test' && answers.has(row.label));
  return {
    name,
    language: 'en',
    files,
    questions: fixedSample(messages, most).map(({ text, label }) => ({ question: text, answers: answers.get(label) })),
  };
}

/** Writes the site and indexes it. @type {(site: Site) => { pages: string, index: string, report: object }} */
export function build({ name, files }) {
  const [pages, index] = ['pages', 'index'].map((part) => join(PEERS, 'search', name, part));
  rmSync(pages, { recursive: true, force: true });
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(pages, file)), { recursive: true });
    writeFileSync(join(pages, file), text);
  }
  const report = JSON.parse(execFileSync(EMOCHAT, ['index', pages, '--out', index, '--json'], { stdio: 'pipe' }));
  return { pages, index, report };
}

/**
 * Each question's candidates with their quotes, best first. It runs natively, with the same bits as a browser.
 * @type {(index: string, questions: Question[], stage: 'keywords' | 'retrieval' | 'reranking') => [string, Candidate][][]}
 */
export function ask(index, questions, stage) {
  const input = questions.map(({ question }) => `${question.replace(/\s+/g, ' ')}\n`).join('');
  const tool = join(dirname(EMOCHAT), 'examples/search-candidates');
  const printed = execFileSync(tool, [index, stage], { input, encoding: 'utf8', maxBuffer: Infinity });
  return printed.trimEnd().split('\n').map((line) => JSON.parse(line));
}

/** @type {(quote: string, question: Question) => boolean} */
export function holds(quote, { answers, anyCase }) {
  const bare = (text) => (anyCase ? text.toLowerCase() : text).replace(/\s/g, '');
  return answers.some((answer) => bare(quote).includes(bare(answer)));
}
