// Calls on a running engine that refuse to give a time for the wrong work or a senseless answer.
import { FACT_ANSWER, factPrompt } from './workload.mjs';

/** @typedef {Omit<import('./engines.mjs').Running, 'close'>} Callable */

/** A chat API may compute the few tokens that open the user's turn again. It gets no credit for them. */
const UNCREDITED_TOKENS = 3;

/**
 * Starts them all, hands them to `use`, and closes them whatever happens.
 * @template {{ close(): Promise<void> }} Opened
 * @template Result
 * @param {(() => Promise<Opened>)[]} starters
 * @param {(opened: Opened[]) => Promise<Result>} use
 */
export async function using(starters, use) {
  const outcomes = await Promise.allSettled(starters.map((start) => start()));
  const opened = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  try {
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) throw failure.reason;
    return await use(opened);
  } finally {
    await Promise.all(opened.map((each) => each.close()));
  }
}

/**
 * Ours label a review themselves; for a peer, the label is the next token.
 * @type {(engine: Callable, review: import('./workload.mjs').Prompt) => Promise<{ label: string, ms: number }>}
 */
export async function label(engine, review) {
  if (engine.labels) return engine.call('emo', review);
  const { text, firstTokenMs } = await engine.call('complete', { ...review, maxTokens: 1 });
  return { label: text.trim(), ms: firstTokenMs };
}

/** @type {(engine: Callable, review: import('./workload.mjs').Prompt) => Promise<number>} */
export async function timeLabel(engine, review) {
  const { label: given, ms } = await label(engine, review);
  if (!engine.generated && !/^(posi|nega)tive$/i.test(given)) {
    throw new Error(`${engine.name} labelled "${review.text}" as "${given}".`);
  }
  return ms;
}

/**
 * Also leaves the system prompt of `cached` tokens in the cache.
 * @type {(engine: Callable, model: import('./models.mjs').Model, cached: number) => Promise<string>}
 */
export async function checkSense(engine, model, cached) {
  // As a storyteller, Granite first clears its throat, so the answer needs some room.
  const { text } = await engine.call('complete', { ...factPrompt(model, cached), maxTokens: 40, adapter: false });
  if (!engine.generated && !FACT_ANSWER.test(text))
    throw new Error(`${engine.name} gave a senseless answer: "${text}"`);
  return text;
}

/**
 * Completes a prompt of `context` tokens, of which `added` must be new to the engine, if that is given.
 * @type {(engine: Callable, request: import('./engines.mjs').Request, sizes: { context: number, added?: number })
 *   => Promise<{ firstTokenMs: number, decodeRate: number }>}
 */
export async function timeCompletion(engine, request, { context, added }) {
  /** @type {import('./engines.mjs').Completion} */
  const { promptTokens, cachedTokens, completionTokens, firstTokenMs, decodeMs } = await engine.call(
    'complete',
    request,
  );
  const computed = promptTokens - cachedTokens;
  const isAsAsked = added === undefined || (computed >= added && computed <= added + UNCREDITED_TOKENS);
  if (promptTokens !== context || !isAsAsked || completionTokens < request.maxTokens / 2) {
    const counts = `${computed} new of ${promptTokens} prompt tokens and ${completionTokens} reply tokens`;
    throw new Error(`${engine.name} ran ${counts}, for ${added ?? 'any'} of ${context} and ${request.maxTokens}.`);
  }
  return { firstTokenMs, decodeRate: (1000 * (completionTokens - 1)) / decodeMs };
}
