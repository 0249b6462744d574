/** A fixed sample of messages that people wrote, from the public sets. Nothing was fitted on them. */
import { join } from 'node:path';
import { fixedSample, readTable } from '../sentiment/rows.mjs';

/** A longer request would mostly measure how long the benchmark can wait. */
const LONGEST_REQUEST = 500;

/** @type {(folder: string) => { group: string, language: string, text: string, history?: object[] }[]} */
export function realMessages(folder) {
  const read = (name) => readTable(join(folder, `${name}.tsv`));
  const talks = fixedSample(read('talks_en').map((row) => ({ ...row, text: row.user })), 100);
  const followUp = ({ user, assistant, user_again: text }) => ({
    text,
    history: [{ role: 'user', content: user }, { role: 'assistant', content: assistant }],
  });
  const requests = (name, most) => {
    const odd = read(name).filter((_, index) => index % 2 === 1);
    const whole = odd.map(({ text, input = '' }) => ({ text: `${text}\n\n${input}`.trim() }));
    return fixedSample(whole.filter(({ text }) => text.length <= LONGEST_REQUEST), most);
  };
  const groups = {
    news: talks.slice(0, 60).map(({ text }) => ({ text })),
    followUps: talks.slice(60).map(followUp),
    requests: [...requests('asks_en', 30), ...requests('tasks_en', 20)],
    posts: fixedSample(read('weibo_dev'), 100).map(({ text }) => ({ text, language: 'zh' })),
  };
  return Object.entries(groups).flatMap(([group, rows]) => rows.map((row) => ({ group, language: 'en', ...row })));
}
