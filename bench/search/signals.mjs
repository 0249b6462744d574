/** Prints what `train/search` fits on, as JSON Lines: `node bench/search/signals.mjs DATA_FOLDER`. */
import { documented } from './documents.mjs';
import { ask, build, holds, licences, real, shop, written, xquad } from './sites.mjs';

const [folder] = process.argv.slice(2);

/** An article has few questions without an answer, so they all stay, with half of the others. */
function articles(language) {
  const site = xquad(folder, language, 'first');
  return { ...site, questions: site.questions.filter(({ answers }, at) => answers.length === 0 || at % 2 === 0) };
}

/** No adapter was trained on any of these. */
const KINDS = {
  manuals: [licences(), ...['python-faq', 'debian-reference', 'debian-reference-zh', 'maint-guide-zh'].map((name) => real(folder, name))],
  documents: ['django', 'nextcloud', 'handbook-zh', 'gnome-zh', 'kernel-zh', 'office-zh'].map(documented),
  shops: ['bicycles', 'clinic', 'software', 'tea-zh', 'hotel-zh'].map(written),
  chats: [shop(folder, 'sofmattress')],
  articles: ['en', 'zh'].map(articles),
};

for (const [kind, sites] of Object.entries(KINDS)) {
  for (const site of sites) {
    const { index, report } = build(site);
    for (const weights of ['keywords', site.language === 'zh' ? 'multilingual-2' : 'english-2']) {
      for (const [at, found] of ask(index, site.questions, weights === 'keywords' ? 'keywords' : 'reranking').entries()) {
        const question = site.questions[at];
        const allowed = found.filter(([, candidate]) => !candidate.is_barred);
        const candidates = allowed.map(([quote, { signals }]) => ({ signals, right: holds(quote, question) }));
        console.log(JSON.stringify({ site: site.name, sentences: report.sentences, kind, weights, answerable: question.answers.length > 0, candidates }));
      }
    }
  }
}
