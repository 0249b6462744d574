/** Documents with the model-written questions of `train/search/data`. No figure is reported on them. */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../paths.mjs';
import { readTable } from '../sentiment/rows.mjs';
import { build, languageOf } from './sites.mjs';

const DATA = join(ROOT, 'train/search/data');
const GNOME_TOPICS = '(a11y|accounts|backup|bluetooth|disk|display|files|net|power|printing|privacy|session|sound|user)-.*';
const HANDBOOK_TOPICS = 'backup|quotas|task-scheduling-cron-atd|remote-login|syslog|office-suites|windows-emulation|dealing-with-compromised-machine|other-security-considerations|user-group-databases|config-misc';
const KERNEL_TOPICS = 'code-of-conduct.*|embargoed-hardware-issues|stable-kernel-rules|2.Process';

/** Where a Debian package puts each document under `/usr/share`, and the names of the pages that are used. */
const DOCUMENTS = {
  borg: ['doc/borgbackup-doc/html', 'faq|quickstart|support'],
  developers: ['developers-reference', 'new-maintainer|developer-duties|beyond-pkging'],
  django: ['doc/python-django-doc/html', 'faq/(admin|contributing|general|help|install|usage)|internals/(security|release-process|organization|mailing-lists|contributing/(bugs-and-features|new-contributors))'],
  gnome: ['help/C/gnome-help', GNOME_TOPICS],
  'gnome-zh': ['help/zh_CN/gnome-help', GNOME_TOPICS],
  handbook: ['doc/debian-handbook/html/en-US', `sect.(${HANDBOOK_TOPICS}|rights-management|supervision|virtual-private-network|http-web-server|nfs-file-server|why-gnu-linux)|security|advanced-administration`],
  'handbook-zh': ['doc/debian-handbook/html/zh-CN', `sect.(${HANDBOOK_TOPICS}|asynchronous-task-scheduling-anacron|web-browsers|graphical-desktops)|security`],
  kernel: ['doc/linux-doc-6.1/html', `process/(${KERNEL_TOPICS}|kernel-enforcement-statement|researcher-guidelines)|admin-guide/security-bugs`],
  'kernel-zh': ['doc/linux-doc-6.1/html/translations/zh_CN/process', `${KERNEL_TOPICS}|1.Intro|6.Followthrough`],
  nextcloud: ['doc/nextcloud-desktop/html', 'faq|conflicts|navigating|autoupdate|installing|troubleshooting|architecture|advancedusage'],
  'office-zh': ['libreoffice/help/zh-CN/text/swriter/guide', '.*'],
  sqlite: ['doc/sqlite3', 'faq|copyright|about|whentouse|prosupport|consortium|consortium_agreement-20071201|lts'],
};

const MALLARD_TAGS = { title: 'h2', list: 'ul', terms: 'ul', steps: 'ol', item: 'li' };

/** GNOME's help is in Mallard, which is nearly HTML. */
function fromMallard(page) {
  const shown = page.replace(/<(info|comment)\b.*?<\/\1>/gs, '').replace(/<title>(.*?)<\/title>/s, '<h1>$1</h1>');
  return `<!doctype html><meta charset="utf-8">${shown.replace(/(?<=<\/?)\w+/g, (tag) => MALLARD_TAGS[tag] ?? tag)}`;
}

/** A sentence is named by its letters and digits, so that none is copied. */
const nameOf = (sentence) => createHash('sha256').update(sentence.replace(/[^\p{L}\p{N}]/gu, '')).digest('hex').slice(0, 10);

function sentencesOf(site) {
  const { index } = build(site);
  const parts = JSON.parse(readFileSync(join(index, 'index.json'), 'utf8')).pages.map(({ name }) => readFileSync(join(index, name)));
  const paragraphs = JSON.parse(String(Buffer.concat(parts))).flatMap((page) => page.paragraphs);
  return new Map(paragraphs.flatMap((paragraph) => paragraph.sentences).map((sentence) => [nameOf(sentence), sentence]));
}

/** A question whose sentences this version of the package lacks is left out. @returns {import('./sites.mjs').Site} */
export function documented(name) {
  const [place, names] = DOCUMENTS[name];
  const [root, pattern] = [join('/usr/share', place), new RegExp(`^(${names})\\.(html|page)$`)];
  const site = { name, language: languageOf(name), files: {}, questions: [] };
  for (const path of readdirSync(root, { recursive: true }).filter((own) => pattern.test(own))) {
    const text = readFileSync(join(root, path), 'utf8');
    site.files[path.replace(/page$/, 'html')] = path.endsWith('.page') ? fromMallard(text) : text;
  }
  const sentences = sentencesOf(site);
  for (const { question, sentences: named } of readTable(join(DATA, `documents/${name}.tsv`))) {
    const answers = named.split(' ').flatMap((own) => sentences.get(own) ?? []);
    if (named === '-' || answers.length > 0) site.questions.push({ question, answers });
  }
  return site;
}

/** Model-written terms and policies, a site for each company. @returns {import('./sites.mjs').Site[]} */
export function policies() {
  const sites = new Map();
  for (const { company, title, heading, sentence, questions, near_misses: nearMisses } of readTable(join(DATA, 'policies.tsv'))) {
    if (!sites.has(company)) sites.set(company, { name: company, language: 'en', files: {}, questions: [] });
    const [site, file] = [sites.get(company), `${title}.md`];
    site.files[file] = `${site.files[file] ?? `# ${title}`}\n\n## ${heading}\n\n${sentence}`;
    site.questions.push(...questions.split('|').map((question) => ({ question, answers: [sentence] })));
    site.questions.push(...nearMisses.split('|').map((question) => ({ question, answers: [] })));
  }
  return [...sites.values()];
}
