/** Gets a model's replies to the prompts, from `emochat serve`. Seeded replies are the same on any machine. */
import { startServer } from '../../tests/server/support.mjs';

/**
 * @typedef {object} Sample
 * @property {'messages' | 'businesses' | 'names' | 'questions'} group
 * @property {string} language
 * @property {string} text
 * @property {string} reply
 * @property {string} [kind]
 * @property {string} [system]
 * @property {string} [truth]
 * @property {string} [name]
 * @property {string[]} [answers]
 */

/** Enough to judge a reply by. The plain models often go on for three times as long. */
const MAX_TOKENS = 72;
const SMALL_TALK_TOKENS = 32;
const AT_ONCE = 24;

/** @type {(model: string, prompts: Record<string, any[]>, settings: object[], flags: string[]) => Promise<Sample[]>} */
export async function sample(model, prompts, settings, flags) {
  const server = await startServer(model, '--batch-tokens', '64', '--kv-budget-bytes', String(2 ** 31), ...flags);
  async function chat(body) {
    const result = await server.post('/chat', { max_tokens: MAX_TOKENS, ...body });
    if (result.error) throw new Error(result.error.message);
    return result.reply;
  }

  const single = (group, prompt) =>
    settings.map((setting) => async () => {
      const reply = await chat({ text: prompt.text, system: prompt.system, ...setting });
      return [{ group, ...prompt, reply }];
    });

  /** The talk before the question happens once, in a default session. Each sample goes on from its export. */
  const afterTalk = ({ language, name, told, between, asked }, index) => async () => {
    const session = `talk-${index}`;
    for (const text of [told, ...between]) await chat({ text, session, ...settings[0], max_tokens: SMALL_TALK_TOKENS });
    const saved = await (await fetch(`${server.url}/sessions/${session}`)).text();
    const ask = async (setting, copy) => {
      await server.send(`/sessions/${session}-${copy}`, saved, { method: 'PUT' });
      const reply = await chat({ text: asked, session: `${session}-${copy}`, ...setting });
      return { group: 'names', language, name, text: asked, reply };
    };
    return Promise.all(settings.map(ask));
  };

  const facts = prompts.businesses.flatMap(({ system, questions }) => questions.map((each) => ({ system, ...each })));
  const jobs = [
    ...prompts.names.map(afterTalk),
    ...facts.flatMap((prompt) => single('businesses', prompt)),
    ...['messages', 'questions'].flatMap((group) => prompts[group].flatMap((prompt) => single(group, prompt))),
  ];
  const [queue, results] = [jobs.entries(), []];
  const work = async () => {
    for (const [index, job] of queue) results[index] = await job();
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(server.stop);
  return results.flat();
}
