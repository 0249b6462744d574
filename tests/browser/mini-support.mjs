// The same questions for emo-mini, put to the package and to the native command.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { RELEASE, run } from './support/native.mjs';
import { scratch } from './support/project.mjs';
import { MODELS } from './support/server.mjs';

export const QUESTIONS = {
  texts: [
    'The battery died after two days',
    '味道不错，下次还来',
    'Ｔｒès déçu du cafe\u0301 😡',
    // This one is read in more than one passage.
    Array.from({ length: 25 }, (_, day) => `Day ${day + 1} was wonderful, and the staff were kind.`).join(' '),
  ],
  rows: [
    { text: 'My parcel has not arrived', label: 'delivery' },
    { text: 'Where is the courier?', label: 'delivery' },
    { text: 'I was charged twice', label: 'billing' },
    { text: 'Please send me an invoice', label: 'billing' },
  ],
};

/** Disposes of `ai` at the end. It uses nothing but its arguments, so that it can run in a page. */
export async function askMini(ai, { texts, rows }) {
  const scoresOf = (emotions) => emotions.map(({ scores }) => scores);
  const classifier = await ai.learn(rows);
  const answers = {
    single: (await ai.emo(texts[0])).scores,
    batch: scoresOf(await ai.emoBatch(texts)),
    classifier: JSON.parse(classifier.export()),
    learned: scoresOf(await classifier.classifyBatch(texts)),
  };
  await ai.dispose();
  return answers;
}

/** What `askMini` should give. */
export async function nativeAnswers(t) {
  const cwd = await scratch(t);
  const emochat = (...words) => run(join(RELEASE, 'emochat'), [...words, '--json', '--model', join(MODELS, 'emo-mini')], { cwd });
  const scoresOf = ({ stdout }) => stdout.trim().split('\n').map((line) => JSON.parse(line).scores);
  await writeFile(join(cwd, 'texts.jsonl'), QUESTIONS.texts.map((text) => JSON.stringify({ text })).join('\n'));
  await writeFile(join(cwd, 'rows.json'), JSON.stringify(QUESTIONS.rows));
  await emochat('learn', 'rows.json', '--out', 'topics.json');
  return {
    single: scoresOf(await emochat('emo', QUESTIONS.texts[0]))[0],
    batch: scoresOf(await emochat('emo', '--file', 'texts.jsonl')),
    classifier: JSON.parse(await readFile(join(cwd, 'topics.json'), 'utf8')),
    learned: scoresOf(await emochat('emo', '--file', 'texts.jsonl', '--classifier', 'topics.json')),
  };
}
