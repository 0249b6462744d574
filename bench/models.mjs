// The models that every engine is given.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MODELS, PEER_MODELS } from './paths.mjs';

/**
 * @typedef {object} Model
 * @property {string} id Starts the names of the peers' files, which run.sh makes.
 * @property {string} name
 * @property {Record<string, string>} packed Our folder for each format.
 * @property {(role: string) => string} turnStart
 * @property {string} turnEnd
 */

/** @type {Model} */
export const SMOLLM2 = {
  id: 'smollm2',
  name: 'SmolLM2-360M',
  packed: {
    fast: 'smollm2-360m-fast',
    // The tests' folder has the same weights, without the heads that take minutes to fit.
    q8_0: existsSync(join(MODELS, 'smollm2-360m')) ? 'smollm2-360m' : 'smollm2-360m-plain',
  },
  turnStart: (role) => `<|im_start|>${role}\n`,
  turnEnd: '<|im_end|>\n',
};

/** @type {Model} */
export const GRANITE = {
  id: 'granite',
  name: 'Granite 4.0 350M',
  packed: { fast: 'granite-4.0-350m-fast', q8_0: 'granite-4.0-350m' },
  turnStart: (role) => `<|start_of_role|>${role}<|end_of_role|>`,
  turnEnd: '<|end_of_text|>\n',
};

export const CHAT_MODELS = { smollm2: SMOLLM2, granite: GRANITE };

/** A file from the float model: its config, tokenizer or logits. @type {(model: Model, name: string) => string} */
export const floatFile = (model, name) => join(PEER_MODELS, `${model.id}-float`, name);

/** @param {string} path */
export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** @param {string} folder */
export const hasSentimentHeads = (folder) => 'emo' in readJson(join(MODELS, folder, 'manifest.json'));
