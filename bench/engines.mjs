/**
 * @typedef {object} Completion
 * @property {string} text
 * @property {number} promptTokens
 * @property {number} cachedTokens
 * @property {number} completionTokens
 * @property {number} firstTokenMs From the call to the first token.
 * @property {number} decodeMs From the first token to the last.
 *
 * @typedef {import('./workload.mjs').Prompt & { maxTokens: number, filler?: boolean, adapter?: boolean }} Request
 *   `filler` says that only the length of the prefix matters.
 * @typedef {{ complete(request: Request): Promise<Completion> }} Completer
 *
 * @typedef {object} Identity
 * @property {string} name
 * @property {boolean} [ours]
 * @property {boolean} [labels] It has an `emo` call, as ours do.
 * @property {boolean} [generated] Its weights are random, so its text is too.
 * @property {boolean} [slow] The long prompts take it minutes.
 * @property {number} [maxThreads]
 *
 * @typedef {Identity & { page: { module: string, needsWorker?: boolean, model?: string, settings?: object } }} Engine
 *   `page` goes to `openEngine` in page/host.mjs.
 * @typedef {Identity & { call: import('./page/host.mjs').Call, close(): Promise<void> }} Running
 */
import { readFileSync } from 'node:fs';

const { dependencies } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));
/** @param {string} name */
const version = (name) => dependencies[name].split('@').at(-1);

export const MODEL = 'smollm2-360m';

/** @type {(name: string, model: string, settings?: object) => Engine} */
export function emochat(name, model, settings = {}) {
  return { name, ours: true, labels: true, page: { module: '/page/emochat.mjs', model, settings } };
}

const QWEN_SIZE = emochat('emochat, Qwen-size model', 'qwen-size-bench');
/** Of the four choices of cache type and flash attention, this decodes fastest and prefills as fast as any. */
const WLLAMA_SETTINGS = { cache_type_k: 'f32', cache_type_v: 'f32', flash_attn: false };

/** Roughly from fastest to slowest. @type {Record<string, Engine>} */
export const ENGINES = {
  emochat: emochat('emochat', MODEL),
  simd128: emochat('emochat simd128', MODEL, { simd: 'simd128' }),
  // Greedy text from random weights loops, and the engine would stop it.
  qwen: { ...QWEN_SIZE, generated: true, page: { ...QWEN_SIZE.page, temperature: 1 } },
  onnx: {
    name: `onnxruntime-web ${version('onnxruntime-web')}`,
    page: { module: '/page/onnx.mjs', needsWorker: true },
  },
  candle: { name: 'candle 0.11.1', maxThreads: 1, page: { module: '/page/candle.mjs', needsWorker: true } },
  wllama2: {
    name: `wllama ${version('wllama-2')}`,
    slow: true,
    page: { module: '/page/wllama-2.mjs', settings: WLLAMA_SETTINGS },
  },
  wllama: {
    name: `wllama ${version('@wllama/wllama')}`,
    slow: true,
    page: { module: '/page/wllama.mjs', settings: WLLAMA_SETTINGS },
  },
};

/** @type {Engine} */
export const DISTILBERT = {
  name: 'DistilBERT int8',
  labels: true,
  page: { module: '/page/distilbert.mjs', needsWorker: true },
};

export const EMO_MODELS = [
  { name: 'emochat 360M', model: MODEL },
  { name: 'emochat Granite', model: 'granite-4.0-350m' },
  { name: 'emo-small', model: 'emo-small' },
];

/** @type {(engines: Engine[], threads: number) => Engine[]} */
export function ableToRun(engines, threads) {
  return engines.filter(({ maxThreads = Infinity }) => threads <= maxThreads);
}
