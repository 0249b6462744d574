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
 * @typedef {import('./models.mjs').Model} Model
 *
 * @typedef {object} Identity
 * @property {string} name
 * @property {boolean} [ours]
 * @property {boolean} [labels] It has an `emo` call, as ours do.
 * @property {boolean} [headless] Its folder has no sentiment heads, so the lines that label leave it out.
 * @property {boolean} [otherModel] It runs another model with the same tokenizer, so it is in no ratio.
 * @property {boolean} [generated] Its weights are random, so its text is too.
 * @property {boolean} [slow] The long prompts take it minutes.
 * @property {number} [maxThreads]
 * @property {string} [cannot] Why it cannot run the model.
 * @property {string} [noLogits] Why it has no KL.
 * @property {string} [format]
 *
 * @typedef {Identity & { page: { module: string, needsWorker?: boolean, model?: string, settings?: object } }} Engine
 *   `page` goes to `openEngine` in page/host.mjs. `model` is our packed folder, or the address of a peer's files.
 * @typedef {Identity & { call: import('./page/host.mjs').Call, close(): Promise<void> }} Running
 */
import { readFileSync } from 'node:fs';
import { GRANITE, hasSentimentHeads, SMOLLM2 } from './models.mjs';

const { dependencies } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));
/** @param {string} name */
const version = (name) => dependencies[name].split('@').at(-1);

export const MODEL = 'smollm2-360m';

/** @type {(name: string, model: string, settings?: object) => Engine} */
export function emochat(name, model, settings = {}) {
  return { name, ours: true, labels: true, page: { module: '/page/emochat.mjs', model, settings } };
}

/** @type {(name: string, folder: string, settings?: object) => Engine} */
function ourBuild(name, folder, settings) {
  // No peer speculates, and its gain depends on the text.
  return { ...emochat(name, folder, { speculate: false, ...settings }), headless: !hasSentimentHeads(folder) };
}

/** @type {(module: string, model: Model, file: string) => Engine['page']} */
const peerPage = (module, { id }, file) => ({
  module: `/page/${module}.mjs`,
  model: `/peer-models/${id}-${file}`,
  float: `/peer-models/${id}-float`,
});

/** Of the four choices of cache type and flash attention, this decodes fastest and prefills as fast as any. */
const WLLAMA_SETTINGS = { cache_type_k: 'f32', cache_type_v: 'f32', flash_attn: false };
export const OUR_FORMATS = ['fast', 'q8_0'];
export const GGUF_FORMATS = ['q8_0', 'q4_0'];

/**
 * Roughly from fastest to slowest.
 * @type {Record<string, { formats: string[], on(model: Model, format: string): Engine | undefined }>}
 */
export const ENGINES = {
  emochat: { formats: OUR_FORMATS, on: (model, format) => ourBuild('emochat', model.packed[format]) },
  simd128: {
    formats: OUR_FORMATS,
    on: (model, format) => ourBuild('emochat simd128', model.packed[format], { simd: 'simd128' }),
  },
  qwen: {
    formats: ['q8_0'],
    on(model) {
      if (model !== SMOLLM2) return undefined;
      const engine = emochat('emochat, Qwen-size model,', 'qwen-size-bench', { speculate: false });
      // Greedy text from random weights loops, and the engine would stop it.
      return { ...engine, otherModel: true, generated: true, page: { ...engine.page, temperature: 1 } };
    },
  },
  large: {
    formats: ['q4_0'],
    on(model) {
      if (model !== SMOLLM2) return undefined;
      return { ...ourBuild('emochat, SmolLM2-1.7B,', 'smollm2-1.7b'), otherModel: true, slow: true };
    },
  },
  onnx: {
    formats: ['int8', 'int4'],
    on: (model, format) => ({
      name: `onnxruntime-web ${version('onnxruntime-web')}`,
      slow: format === 'int4',
      page: { ...peerPage('onnx', model, format), needsWorker: true },
    }),
  },
  candle: {
    formats: GGUF_FORMATS,
    on: (model, format) => ({
      name: 'candle 0.11.1',
      slow: true,
      maxThreads: 1,
      cannot: model === GRANITE ? 'it has no quantised Granite' : undefined,
      page: { ...peerPage('candle', model, `${format}.gguf`), needsWorker: true },
    }),
  },
  wllama2: {
    formats: GGUF_FORMATS,
    on: (model, format) => ({
      name: `wllama ${version('wllama-2')}`,
      slow: true,
      page: { ...peerPage('wllama-2', model, `${format}.gguf`), settings: WLLAMA_SETTINGS },
    }),
  },
  wllama: {
    formats: GGUF_FORMATS,
    on: (model, format) => ({
      name: `wllama ${version('@wllama/wllama')}`,
      slow: true,
      noLogits: 'no logits',
      page: { ...peerPage('wllama', model, `${format}.gguf`), settings: WLLAMA_SETTINGS },
    }),
  },
};

export const FORMATS = [...new Set(Object.values(ENGINES).flatMap(({ formats }) => formats))];

/**
 * Each chosen engine in each chosen format that it has.
 * @type {(plan: import('./main.mjs').Plan, model: Model) => Engine[]}
 */
export function contenders(plan, model) {
  return plan.engines.flatMap((name) => {
    const formats = ENGINES[name].formats.filter((format) => plan.formats.includes(format));
    return formats.flatMap((format) => {
      const engine = ENGINES[name].on(model, format);
      return engine ? { ...engine, name: `${engine.name} ${format}`, format } : [];
    });
  });
}

/** Those of ours that run `model` itself. @type {typeof contenders} */
export const ourContenders = (plan, model) => contenders(plan, model).filter(({ ours, otherModel }) => ours && !otherModel);

/** @type {(engine: Engine, speculate: boolean) => Engine} */
export function withSpeculation(engine, speculate) {
  return { ...engine, page: { ...engine.page, settings: { ...engine.page.settings, speculate } } };
}

/** @type {Engine} */
export const DISTILBERT = {
  name: 'DistilBERT int8',
  labels: true,
  page: { module: '/page/distilbert.mjs', needsWorker: true },
};

export const EMO_MODELS = [
  { name: 'emo-mini', model: 'emo-mini' },
  { name: 'emochat Granite', model: 'granite-4.0-350m' },
];

/** @type {(engines: Engine[], threads: number) => Engine[]} */
export function ableToRun(engines, threads) {
  return engines.filter(({ cannot, maxThreads = Infinity }) => !cannot && threads <= maxThreads);
}
