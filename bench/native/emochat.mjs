// Our native build, through its server on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { hasSentimentHeads } from '../models.mjs';
import { completion } from '../page/completion.mjs';
import { EMOCHAT, MODELS } from '../paths.mjs';

/**
 * @param {string} model
 * @param {number} threads
 * @returns {Promise<{ post(path: string, body: object): Promise<any>, close(): Promise<void> }>}
 */
async function startEmochatServer(model, threads) {
  const args = ['serve', '--port', '0', '--model', join(MODELS, model), '--threads', String(threads)];
  const child = spawn(EMOCHAT, [...args, '--no-fallback', '--no-speculate'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'close');
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), ended]);
  const url = /http:\S+/.exec(line)?.[0];
  if (!url) throw new Error('emochat serve did not start.');
  return {
    async post(path, body) {
      const response = await fetch(url + path, { method: 'POST', body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`emochat serve answered ${response.status}: ${await response.text()}`);
      return response.json();
    },
    async close() {
      child.kill();
      await ended;
    },
  };
}

/** @param {object} object */
function withCamelCase(object) {
  const camelCase = (/** @type {string} */ key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [camelCase(key), value]));
}

/**
 * @type {(model: import('../models.mjs').Model, format: string, threads: number)
 *   => Promise<import('../engines.mjs').Running>}
 */
export async function startEmochat(model, format, threads) {
  const headless = !hasSentimentHeads(model.packed[format]);
  const { post, close } = await startEmochatServer(model.packed[format], threads);
  const methods = {
    /** @param {import('../engines.mjs').Request} request */
    complete: ({ system, text, maxTokens, adapter }) =>
      completion(async () => {
        const reply = await post('/chat', { system, text, max_tokens: maxTokens, temperature: 0, adapter });
        return { ...withCamelCase(reply), usage: withCamelCase(reply.usage) };
      }),
    /** @param {{ text: string }} review */
    async emo({ text }) {
      const started = performance.now();
      const { label } = await post('/emo', { text });
      return { label, ms: performance.now() - started };
    },
  };
  const call = (method, argument) => methods[method](argument);
  return { name: `emochat ${format}`, ours: true, labels: true, headless, call, close };
}
