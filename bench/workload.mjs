// What every engine is asked. Texts are cut to exact numbers of a model's tokens.
import { Tokenizer } from '@huggingface/tokenizers';
import { floatFile, readJson, SMOLLM2 } from './models.mjs';

/**
 * @typedef {import('./models.mjs').Model} Model
 *
 * One prompt in two forms: for a chat API, and as the rendered text of which `prefix` is cached.
 * @typedef {{ system: string, text: string, prefix: string, rest: string }} Prompt
 */

/** @type {Map<Model, Tokenizer>} */
const tokenizers = new Map();

/** @param {Model} model */
function tokenizerOf(model) {
  if (!tokenizers.has(model)) {
    const files = ['tokenizer.json', 'tokenizer_config.json'].map((name) => readJson(floatFile(model, name)));
    tokenizers.set(model, new Tokenizer(...files));
  }
  return tokenizers.get(model);
}

/** @type {(model: Model, text: string) => number} */
const countTokens = (model, text) => tokenizerOf(model).encode(text).ids.length;

/** @type {(model: Model, text: string, tokens: number) => string} */
function cut(model, text, tokens) {
  const tokenizer = tokenizerOf(model);
  const start = tokenizer.decode(tokenizer.encode(text).ids.slice(0, tokens));
  if (countTokens(model, start) !== tokens) throw new Error(`Cannot cut "${text.slice(0, 40)}…" to ${tokens} tokens.`);
  return start;
}

const PLACES = ['harbour', 'orchard', 'library', 'station', 'bakery', 'mill', 'market'];
const EVENTS = [
  'a storm blew in from the west and everyone hurried to close the shutters',
  'a stranger arrived with a wooden box and asked for a room for the night',
  'the children found a map under a loose stone and argued about what it showed',
  'the bell rang twice at noon although nobody had touched the rope',
  'an old friend came home after many years at sea and brought news of the islands',
];
const DIARY = Array.from(
  { length: 150 },
  (_, day) => `On day ${day + 1}, near the ${PLACES[day % PLACES.length]}, ${EVENTS[day % EVENTS.length]}.`,
).join(' ');

// Each sample starts with another word, so that no engine finds any of it in a cache.
const VERBS = ['Write', 'Tell', 'Create', 'Make', 'Give', 'Draft', 'Start', 'Begin', 'Share', 'Imagine', 'Develop'];

/** Ends a turn and starts that of `role`. @type {(model: Model, role: string) => string} */
const handOver = (model, role) => model.turnEnd + model.turnStart(role);

/** @type {(model: Model, system: string, text: string) => Prompt} */
function chatPrompt(model, system, text) {
  const prefix = model.turnStart('system') + system + handOver(model, 'user');
  return { system, text, prefix, rest: text + handOver(model, 'assistant') };
}

/** A system prompt that makes the cached prefix `tokens` long. @type {(model: Model, tokens: number) => string} */
function systemOf(model, tokens) {
  const text = `You are a storyteller. You keep a diary of your village. ${DIARY}`;
  return cut(model, text, tokens - countTokens(model, chatPrompt(model, '', '').prefix));
}

/**
 * Asks for a long reply, in `tokens` tokens with the template's.
 * @type {(model: Model, tokens: number, sample: number) => string}
 */
export function storyRequest(model, tokens, sample) {
  const story = 'a very long story about a sailor who finds a letter in a bottle on the beach.';
  const text = `${VERBS[sample % VERBS.length]} ${story} ${DIARY}`;
  return cut(model, text, tokens - countTokens(model, handOver(model, 'assistant')));
}

/** @type {(model: Model, sizes: { cached: number, added: number, sample: number }) => Prompt} */
export function storyPrompt(model, { cached, added, sample }) {
  return chatPrompt(model, systemOf(model, cached), storyRequest(model, added, sample));
}

/**
 * A prompt of `tokens` tokens that is cheap to repeat. The chat form has a long system prompt. The rendered
 * form goes on from `earlier`, so that a slow engine need not compute that part again.
 * @type {(model: Model, earlier: Prompt, tokens: number) => Prompt}
 */
export function longPrompt(model, earlier, tokens) {
  const { system, text } = storyPrompt(model, { cached: tokens - 24, added: 24, sample: 0 });
  const start = `${earlier.prefix}${earlier.rest}Go on.${handOver(model, 'user')}`;
  const end = handOver(model, 'user') + text + handOver(model, 'assistant');
  const whole = start + cut(model, DIARY, tokens - countTokens(model, start + end)) + end;
  const rest = tokenizerOf(model).decode(tokenizerOf(model).encode(end).ids.slice(-1));
  return { system, text, prefix: whole.slice(0, -rest.length), rest };
}

/**
 * A question with one right answer, on the system prompt of `storyPrompt`.
 * @type {(model: Model, cached: number) => Prompt}
 */
export function factPrompt(model, cached) {
  return chatPrompt(model, systemOf(model, cached), 'What is the capital of France? Answer with its name alone.');
}
export const FACT_ANSWER = /Paris/;

export const REVIEW_TOKENS = 20;
const REVIEWS = [
  'The battery died after two days and the shop refused to give me my money back, which is just awful',
  'We loved this little hotel: the staff were kind, the beds were soft and the breakfast was wonderful',
  'This film is a dull mess, with flat jokes, wooden acting and an ending that makes no sense at all',
  'My new kettle is excellent: it boils fast, pours cleanly and looks great on the kitchen counter too',
  'Our food came late, cold and greasy, and the waiter was rude when we dared to complain about it all',
  'A brilliant book that made me laugh on every page, and I have already bought two more copies as gifts',
  'Terrible app: it crashes whenever I open a photo, and the last update wiped all of my saved settings',
  'Lovely flight with a friendly crew, plenty of room for my legs, and we even landed twenty minutes early',
];
const EXAMPLES = [
  ['Great value, works well.', 'positive'],
  ['It broke at once.', 'negative'],
  ['Slow and boring.', 'negative'],
  ['I love it.', 'positive'],
];

/**
 * A review to label. Peers get it as the next of a few examples, or on its own.
 * @type {(sample: number, options?: { examples?: boolean }) => Prompt}
 */
export function review(sample, { examples = true } = {}) {
  const sentence = REVIEWS[sample % REVIEWS.length];
  const text = cut(SMOLLM2, `${sentence}, to be quite honest.`, REVIEW_TOKENS);
  const shown = EXAMPLES.map(([example, label]) => `Review: ${example}\nSentiment: ${label}\n\n`).join('');
  return { system: '', text, prefix: `${examples ? shown : ''}Review:`, rest: ` ${text}\nSentiment:` };
}

/** A user's turn in a long conversation. All are equally long. @param {number} turn */
export function remark(turn) {
  const event = EVENTS[turn % EVENTS.length];
  const text = `Yesterday near the ${PLACES[turn % PLACES.length]} ${event}, and I want to know what you think.`;
  return cut(SMOLLM2, text, 20);
}
