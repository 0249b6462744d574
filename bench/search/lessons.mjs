/** Prints the candidates that the English reranker learns to tell apart, as JSON Lines: `node bench/search/lessons.mjs DATA_FOLDER`. */
import { documented, policies } from './documents.mjs';
import { ask, build, holds, shop } from './sites.mjs';

const [folder] = process.argv.slice(2);
const DOCUMENTS = ['borg', 'developers', 'gnome', 'handbook', 'kernel', 'sqlite'];

for (const site of [...DOCUMENTS.map(documented), ...policies(), shop(folder, 'curekart')]) {
  for (const [at, found] of ask(build(site).index, site.questions, 'retrieval').entries()) {
    const question = site.questions[at];
    const candidates = found.map(([quote, { text }]) => ({ text, answers: holds(text, question), is_quoted: holds(quote, question) }));
    console.log(JSON.stringify({ site: site.name, question: question.question, answerable: question.answers.length > 0, candidates }));
  }
}
