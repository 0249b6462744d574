// The native engines, each as its own server on loopback, so that they answer the same calls as those in a page.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MODEL } from './engines.mjs';
import { completion } from './page/completion.mjs';
import { llamaServer } from './page/llama-server.mjs';
import { EMOCHAT, LLAMA_SERVER, MODELS, PEER_MODELS } from './paths.mjs';

/**
 * @typedef {{ post(path: string, body: object): Promise<any>, close(): Promise<void> }} Server
 * @typedef {(options: { threads: number, contextTokens: number }) => Promise<import('./engines.mjs').Running>} Starter
 */

const START_MS = 120_000;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** @type {(program: string, args: (string | number)[]) => Promise<Server>} */
async function startServer(program, args) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const child = spawn(program, [...args, '--port', port].map(String), { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-2000)));
  await once(child, 'spawn');
  const ended = once(child, 'close');
  const close = async () => void (child.kill('SIGKILL'), await ended);

  const deadline = performance.now() + START_MS;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode || performance.now() > deadline) {
      await close();
      throw new Error(`${program} did not start: ${log}`);
    }
    await sleep(100);
  }
  return {
    async post(path, body) {
      const response = await fetch(url + path, { method: 'POST', body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${program} answered ${response.status}: ${await response.text()}`);
      return response.json();
    },
    close,
  };
}

/** @type {(model: string, threads: number, flags?: string[]) => Promise<Server>} */
export function startEmochatServer(model, threads, flags = []) {
  return startServer(EMOCHAT, [
    'serve',
    '--model',
    join(MODELS, model),
    '--threads',
    threads,
    '--no-fallback',
    ...flags,
  ]);
}

/** @param {string} key */
const camelCase = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
/** @param {object} object */
const withCamelCase = (object) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [camelCase(key), value]));

/** @type {Starter} */
export async function startEmochat({ threads, contextTokens }) {
  const { post, close } = await startEmochatServer(MODEL, threads, ['--context-tokens', String(contextTokens)]);
  const methods = {
    complete: ({ system, text, maxTokens }) =>
      completion(async () => {
        const reply = await post('/chat', { system, text, max_tokens: maxTokens, temperature: 0 });
        return { ...withCamelCase(reply), usage: withCamelCase(reply.usage) };
      }),
    async emo({ text }) {
      const started = performance.now();
      const { label } = await post('/emo', { text });
      return { label, ms: performance.now() - started };
    },
  };
  return { name: 'emochat', ours: true, labels: true, call: (method, argument) => methods[method](argument), close };
}

/** @type {Starter} */
export async function startLlamaCpp({ threads, contextTokens }) {
  const sizes = ['--threads', threads, '--ctx-size', contextTokens, '--parallel', 1];
  // Its second cache, of whole earlier prompts, only costs time here.
  const args = ['--model', join(PEER_MODELS, 'smollm2.gguf'), '--host', '127.0.0.1', '--cache-ram', 0, ...sizes];
  const { post, close } = await startServer(LLAMA_SERVER, args);
  const { complete } = llamaServer((request) => post('/v1/completions', request));
  return { name: 'llama.cpp', call: (_, request) => complete(request), close };
}
