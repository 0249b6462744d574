// Several calls at once, or one after another, timed on the page as a caller sees them.
import { completion } from './completion.mjs';

/** @typedef {import('../../www/src/types').Emochat} Emochat */

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {() => Promise<unknown>} call */
async function time(call) {
  const started = performance.now();
  await call();
  return performance.now() - started;
}

/** @type {(ai: Emochat, work: { texts: string[] }) => Promise<{ singleMs: number, batchMs: number }>} */
export async function batch(ai, { texts }) {
  let singleMs = 0;
  for (const text of texts) singleMs += await time(() => ai.emo(text));
  return { singleMs: singleMs / texts.length, batchMs: (await time(() => ai.emoBatch(texts))) / texts.length };
}

/**
 * The times of emo calls sent while `prompt` is being answered or, with `whilePrefilling`, being read.
 * @type {(ai: Emochat, work: { prompt: string, texts: string[], whilePrefilling?: boolean }) => Promise<number[]>}
 */
export async function interrupt(ai, { prompt, texts, whilePrefilling = false }) {
  const abort = new AbortController();
  const { promise: firstText, resolve } = Promise.withResolvers();
  let phase = 'prefill';
  const onText = () => resolve((phase = 'reply'));
  const chat = ai.chat(prompt, { maxTokens: 512, temperature: 0, signal: abort.signal, onText }).then(
    () => (phase = 'ended'),
    (error) => {
      if (error !== abort.signal.reason) throw error;
    },
  );
  if (!whilePrefilling) await Promise.race([firstText, chat]);

  const samples = [];
  // A prefill is sampled to its end, where its passes are slowest.
  for (let index = 0; whilePrefilling ? phase === 'prefill' : index < texts.length; index++) {
    // Uneven pauses, so that calls land at different points of a pass.
    await sleep(40 + ((index * 37) % 100));
    const ms = await time(() => ai.emo(texts[index % texts.length]));
    if (phase === (whilePrefilling ? 'prefill' : 'reply')) samples.push(ms);
  }
  abort.abort();
  await chat;
  if (samples.length === 0) throw new Error('The chat moved on before any emo call was answered.');
  return samples;
}

/** @type {(ai: Emochat, work: { prompt: string, text: string }) => Promise<{ afterChat: number, afterEmo: number }>} */
export async function switchTask(ai, { prompt, text }) {
  await ai.chat(prompt, { maxTokens: 2, temperature: 0 });
  return { afterChat: await time(() => ai.emo(text)), afterEmo: await time(() => ai.emo(text)) };
}

/**
 * Tokens a second over whole calls.
 * @type {(ai: Emochat, work: { prompts: string[], maxTokens: number }) => Promise<number>}
 */
export async function chatsAtOnce(ai, { prompts, maxTokens }) {
  const started = performance.now();
  const replies = await Promise.all(prompts.map((prompt) => ai.chat(prompt, { maxTokens, temperature: 0 })));
  const tokens = replies.reduce((sum, { usage }) => sum + usage.completionTokens, 0);
  return (1000 * tokens) / (performance.now() - started);
}

/**
 * Each client sends its next text when the last is answered. Gives each client's times, and the whole load's.
 * @typedef {{ task: 'emo' | 'chat', texts: string[], options: object }} Client
 * @type {(ai: Emochat, work: { clients: Client[] }) => Promise<{ times: number[][], totalMs: number }>}
 */
export async function mixedLoad(ai, { clients }) {
  const started = performance.now();
  const times = await Promise.all(
    clients.map(async ({ task, texts, options }) => {
      const own = [];
      for (const text of texts) own.push(await time(() => ai[task](text, options)));
      return own;
    }),
  );
  return { times, totalMs: performance.now() - started };
}

/**
 * @type {(ai: Emochat, work: { texts: string[], maxTokens: number, pauseMs: number })
 *   => Promise<import('../engines.mjs').Completion[]>}
 */
export async function conversation(ai, { texts, maxTokens, pauseMs }) {
  const session = await ai.session();
  const turns = [];
  for (const text of texts) {
    await sleep(pauseMs);
    turns.push(await completion(() => session.chat(text, { maxTokens, seed: turns.length })));
  }
  await session.close();
  return turns;
}

/**
 * A call that may write one token fails as soon as its schema is compiled and has forced that token. The second is
 * timed, whose prompt is cached: it compiles the schema again.
 * @type {(ai: import('/pkg/index.js').Emochat, scenario: { schema: object }) => Promise<number>}
 */
export async function schemaReady(ai, { schema }) {
  const attempt = () => ai.chat('Hi', { schema, maxTokens: 1 }).catch(({ code }) => code);
  await attempt();
  const started = performance.now();
  if ((await attempt()) !== 'out_of_tokens') throw new Error('The schema was not compiled.');
  return performance.now() - started;
}
