/** Prints what `train/search` fits on, as JSON Lines: `node bench/search/signals.mjs DATA_FOLDER`. */
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { EMOCHAT } from '../paths.mjs';
import { build, holds, written, xquad } from './sites.mjs';

const CANDIDATES = join(dirname(EMOCHAT), 'examples/search-candidates');
const [folder] = process.argv.slice(2);
const sites = [xquad(folder, 'en', 'first'), xquad(folder, 'zh', 'first')];
sites.push(...['bicycles', 'clinic', 'software', 'tea-zh', 'hotel-zh'].map(written));

for (const site of sites) {
  const { index } = build(site);
  const input = site.questions.map(({ question }) => question.replace(/\s+/g, ' ')).join('\n');
  for (const weights of ['keywords', site.language === 'zh' ? 'multilingual' : 'english']) {
    const args = weights === 'keywords' ? [index, weights] : [index];
    const lines = execFileSync(CANDIDATES, args, { input, encoding: 'utf8', maxBuffer: Infinity }).trimEnd().split('\n');
    for (const [at, line] of lines.entries()) {
      const question = site.questions[at];
      const candidates = JSON.parse(line).map(([quote, { signals }]) => ({ signals, right: holds(quote, question) }));
      console.log(JSON.stringify({ site: site.name, weights, answerable: question.answers.length > 0, candidates }));
    }
  }
}
