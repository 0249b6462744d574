/** Gets a model's replies to the prompts, from `emochat serve`. Greedy replies are the same on any machine. */
import { startServer } from '../../tests/server/support.mjs';

/**
 * @typedef {object} Sample
 * @property {string} group
 * @property {string} [language]
 * @property {string} text
 * @property {string} reply
 * @property {string} [kind]
 * @property {string} [system]
 * @property {object[]} [history]
 * @property {string} [truth]
 * @property {string} [name]
 * @property {string[]} [answers]
 */

/** Enough to judge a reply by. The plain models often go on for three times as long. */
const MAX_TOKENS = 72;
const SMALL_TALK_TOKENS = 32;
const AT_ONCE = 24;

/** @type {(model: string, prompts: Record<string, any[]>, options: object, flags: string[]) => Promise<Sample[]>} */
export async function sample(model, { messages = [], businesses = [], names = [], questions = [], shops = [] }, options, flags) {
  const server = await startServer(model, '--batch-tokens', '64', '--kv-budget-bytes', String(2 ** 31), ...flags);
  async function chat(body) {
    const result = await server.post('/chat', { max_tokens: MAX_TOKENS, ...options, ...body });
    if (result.error) throw new Error(result.error.message);
    return result.reply;
  }

  const single = (prompt) => async () => {
    const { text, system, history } = prompt;
    return [{ ...prompt, reply: await chat({ text, system, history }) }];
  };

  const afterTalk = ({ language, name, told, between, asked }, index) => async () => {
    const session = `talk-${index}`;
    for (const text of [told, ...between]) await chat({ text, session, max_tokens: SMALL_TALK_TOKENS });
    return [{ group: 'names', language, name, text: asked, reply: await chat({ text: asked, session }) }];
  };

  /** Only the turns after the first are scored. Each follows the model's own replies. */
  const visit = (system, turns) => async () => {
    const [history, samples] = [[], []];
    for (const { text, truth } of turns) {
      const reply = await chat({ text, system, history });
      samples.push({ group: 'shops', system, history: [...history], text, truth, reply });
      history.push({ role: 'user', content: text }, { role: 'assistant', content: reply });
    }
    return samples.slice(1);
  };

  const facts = businesses.flatMap(({ system, questions: own }) => own.map((each) => ({ group: 'businesses', system, ...each })));
  const jobs = [
    ...names.map(afterTalk),
    ...shops.flatMap(({ system, visits }) => visits.map((turns) => visit(system, turns))),
    ...[...facts, ...questions.map((each) => ({ group: 'questions', ...each })), ...messages].map(single),
  ];
  const [queue, results] = [jobs.entries(), []];
  const work = async () => {
    for (const [index, job] of queue) results[index] = await job();
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(server.stop);
  return results.flat();
}
