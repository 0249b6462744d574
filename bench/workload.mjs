// What every engine is asked. Texts are cut to exact numbers of SmolLM2's tokens.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { PEER_MODELS } from './paths.mjs';

/**
 * One prompt in two forms: for a chat API, and as the rendered text of which `prefix` is cached.
 * @typedef {{ system: string, text: string, prefix: string, rest: string }} Prompt
 */

/** @param {string} name */
const readJson = (name) => JSON.parse(readFileSync(join(PEER_MODELS, 'smollm2', name), 'utf8'));
const tokenizer = new Tokenizer(readJson('tokenizer.json'), readJson('tokenizer_config.json'));

/** @param {string} text */
export const countTokens = (text) => tokenizer.encode(text).ids.length;

/** @type {(text: string, tokens: number) => string} */
function cut(text, tokens) {
  const start = tokenizer.decode(tokenizer.encode(text).ids.slice(0, tokens));
  if (countTokens(start) !== tokens) throw new Error(`Cannot cut "${text.slice(0, 40)}…" to ${tokens} tokens.`);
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
const TEMPLATE_END = '<|im_end|>\n<|im_start|>assistant\n';

/** @type {(system: string, text: string) => Prompt} */
function chatPrompt(system, text) {
  const prefix = `<|im_start|>system\n${system}<|im_end|>\n<|im_start|>user\n`;
  return { system, text, prefix, rest: text + TEMPLATE_END };
}

/** A system prompt that makes the cached prefix `tokens` long. @param {number} tokens */
function systemOf(tokens) {
  const text = `You are a storyteller. You keep a diary of your village. ${DIARY}`;
  return cut(text, tokens - countTokens(chatPrompt('', '').prefix));
}

/** Asks for a long reply, in `tokens` tokens with the template's. @type {(tokens: number, sample: number) => string} */
export function storyRequest(tokens, sample) {
  const story = 'a very long story about a sailor who finds a letter in a bottle on the beach.';
  return cut(`${VERBS[sample % VERBS.length]} ${story} ${DIARY}`, tokens - countTokens(TEMPLATE_END));
}

/** @param {{ cached: number, added: number, sample: number }} sizes */
export function storyPrompt({ cached, added, sample }) {
  return chatPrompt(systemOf(cached), storyRequest(added, sample));
}

/**
 * A prompt of `tokens` tokens that is cheap to repeat. The chat form has a long system prompt. The rendered
 * form goes on from `earlier`, so that a slow engine need not compute that part again.
 * @type {(earlier: Prompt, tokens: number) => Prompt}
 */
export function longPrompt(earlier, tokens) {
  const { system, text } = storyPrompt({ cached: tokens - 24, added: 24, sample: 0 });
  const start = `${earlier.prefix}${earlier.rest}Go on.<|im_end|>\n<|im_start|>user\n`;
  const end = `<|im_end|>\n<|im_start|>user\n${text}${TEMPLATE_END}`;
  const whole = start + cut(DIARY, tokens - countTokens(start + end)) + end;
  return { system, text, prefix: whole.slice(0, -1), rest: whole.slice(-1) };
}

/** A question with one right answer, on the system prompt of `storyPrompt`. @param {number} cached */
export function factPrompt(cached) {
  return chatPrompt(systemOf(cached), 'What is the capital of France?');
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
  const text = cut(`${sentence}, to be quite honest.`, REVIEW_TOKENS);
  const shown = EXAMPLES.map(([example, label]) => `Review: ${example}\nSentiment: ${label}\n\n`).join('');
  return { system: '', text, prefix: `${examples ? shown : ''}Review:`, rest: ` ${text}\nSentiment:` };
}

/** A user's turn in a long conversation. All are equally long. @param {number} turn */
export function remark(turn) {
  const event = EVENTS[turn % EVENTS.length];
  return cut(`Yesterday near the ${PLACES[turn % PLACES.length]} ${event}, and I want to know what you think.`, 20);
}
