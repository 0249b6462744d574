/** Prints the accuracy tables of the README beside it: `node bench/search/main.mjs DATA_FOLDER`. Nothing is fitted on their pages. */
import { percent, printTable, progress } from '../report.mjs';
import { ask, build, holds, real, shop, written, xquad } from './sites.mjs';

/** The upper ends of the ranges of `score` whose quotes are counted together. */
const SCORE_RANGES = [0.2, 0.4, 0.6, 0.8, 1];

/** @type {(index: string, questions: import('./sites.mjs').Question[], keywordsOnly: boolean) => object[]} */
const outcomes = (index, questions, keywordsOnly) =>
  ask(index, questions, keywordsOnly ? 'keywords' : 'reranking').map((found, at) => {
    const [quote, best] = found[0] ?? ['', { score: 0, is_answer: false }];
    return {
      isAnswerable: questions[at].answers.length > 0,
      isQuoted: best.is_answer,
      isRight: holds(quote, questions[at]),
      wasRetrieved: found.some(([own]) => holds(own, questions[at])),
      score: best.score,
    };
  });

const share = (marks, counts) => percent(marks.filter(counts).length / marks.length);
const answerable = (marks) => marks.filter((mark) => mark.isAnswerable);

function cell(marks) {
  const others = marks.filter((mark) => !mark.isAnswerable);
  return `${share(answerable(marks), (mark) => mark.isQuoted && mark.isRight)} / ${share(others, (mark) => !mark.isQuoted)}`;
}

const [folder] = process.argv.slice(2);
const realSites = ['site-policy', 'debian-faq', 'debian-faq-zh'].map((name) => real(folder, name));
const sites = [...realSites, shop(folder, 'powerplay11'), written('coffee'), xquad(folder, 'en', 'second'), xquad(folder, 'zh', 'second')];
const [rows, onRealSites] = [[], []];
for (const site of sites) {
  const { index } = build(site);
  const [marks, byKeywords] = [false, true].map((keywordsOnly) => outcomes(index, site.questions, keywordsOnly));
  const own = answerable(marks);
  const steps = [(mark) => mark.isQuoted && !mark.isRight, (mark) => mark.wasRetrieved, (mark) => mark.isRight];
  rows.push([site.name, `${own.length} + ${marks.length - own.length}`, cell(marks), cell(byKeywords), ...steps.map((step) => share(own, step))]);
  if (realSites.includes(site)) onRealSites.push(...marks);
  progress(rows.at(-1).join(', '));
}
printTable('Right quote / rightly none', ['', 'questions', 'emochat', 'keywords alone', 'wrong quote', 'answer retrieved', 'answer first'], rows);

const calibration = SCORE_RANGES.map((end, at) => {
  const start = SCORE_RANGES[at - 1] ?? 0;
  const marks = onRealSites.filter(({ score }) => score > start && score <= end);
  return [`${start} to ${end}`, String(marks.length), share(marks, (mark) => mark.isRight)];
});
printTable("The first page's score, on the real sites", ['score', 'questions', 'its quote is right'], calibration);
