// The files, rows and models that snippets take for granted.
import assert from 'node:assert/strict';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { RELEASE, run } from '../browser/support/native.mjs';
import { scratch } from '../browser/support/project.mjs';
import { MODELS, ROOT } from '../browser/support/server.mjs';

/** @typedef {import('node:test').TestContext} TestContext */
/** @typedef {{ text: string, label: string }} Row */

export const EMOCHAT = join(RELEASE, 'emochat');
export const REAL_FOLDER = join(MODELS, 'smollm2-135m');

/** @type {(texts: Record<string, string[]>) => Row[]} */
const rowsOf = (texts) => Object.entries(texts).flatMap(([label, each]) => each.map((text) => ({ text, label })));

export const TICKETS = rowsOf({
  delivery: [
    'My parcel has not arrived',
    'Where is the courier?',
    'The box came a week late',
    'Track my package',
    'When will my order ship?',
    'The driver left it next door',
    'Has my parcel been sent?',
    'Where has my package gone?',
  ],
  billing: [
    'I was charged twice',
    'Please send me an invoice',
    'My card was declined',
    'Refund the extra fee',
    'Why is my bill so high?',
    'Can I pay by bank transfer?',
    'The tax on the receipt is wrong',
    'How much do I owe?',
  ],
});
const REVIEWS = rowsOf({
  positive: ['I love it', 'Works perfectly'],
  negative: ['It broke at once', 'A waste of money'],
});

/** @type {(rows: Row[], separator: string) => string} */
const table = (rows, separator) =>
  [{ text: 'text', label: 'label' }, ...rows].map(({ text, label }) => `${text}${separator}${label}\n`).join('');

/** @type {(rows: Row[]) => string} */
const unlabelled = (rows) => `text\n${rows.map(({ text }) => `${text}\n`).join('')}`;

const FILES = {
  'my-site/returns.html': '<h1>Returns</h1><p>Opened bags cannot be returned.',
  'reviews.csv': unlabelled(REVIEWS),
  'labelled-by-you.tsv': table(REVIEWS, '\t'),
  'tickets.csv': table(TICKETS, ','),
  'new.csv': unlabelled(TICKETS.slice(3, 5)),
};

/** The command lists its presets when it is given a name that it does not know. @type {() => Promise<string[]>} */
async function presets() {
  const { stderr } = await run(EMOCHAT, ['emo', 'Hi', '--model', 'no such model']).catch((error) => error);
  const [, names] = /a preset \((.*?)\)/.exec(stderr) ?? assert.fail(`No presets are listed in: ${stderr}`);
  return names.split(', ');
}

/**
 * A reader's folder, removed with the test. It holds only copies, so a snippet may overwrite anything in it.
 * @type {(t: TestContext) => Promise<string>}
 */
export async function workspace(t) {
  const folder = await scratch(t);
  await mkdir(join(folder, 'my-site'));
  await cp(join(ROOT, 'pkg'), join(folder, 'node_modules/emochat/pkg'), { recursive: true, dereference: true });
  for (const [name, text] of Object.entries(FILES)) await writeFile(join(folder, name), text);
  // A model on disk comes before a preset of its name, so the tiny one stands in and nothing is downloaded.
  for (const name of ['my-model', ...(await presets())])
    await cp(join(MODELS, 'tiny'), join(folder, name), { recursive: true, dereference: true });
  return folder;
}
