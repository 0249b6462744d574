import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { MODELS, ROOT } from '../browser/support/server.mjs';

export const EMOCHAT = join(ROOT, 'target/release/emochat');

/** Starts `emochat serve` on a free loopback port. `model` is a name under .cache/models, or a path. */
export async function startServer(model, ...flags) {
  const path = model.includes('/') ? model : join(MODELS, model);
  const child = spawn(EMOCHAT, ['serve', '--port', '0', '--model', path, ...flags], { stdio: ['ignore', 'pipe', 'pipe'] });
  const server = { child, log: '', exited: once(child, 'close').then(([code]) => code) };
  child.stderr.setEncoding('utf8').on('data', (text) => (server.log += text));
  const failed = server.exited.then((code) => Promise.reject(new Error(`The server ended with ${code}: ${server.log}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  const url = /http:\S+/.exec(line)[0];

  /** Sends `body` as JSON, or as it is if it is a string. */
  const send = (path, body, init) =>
    fetch(url + path, { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body), ...init });
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  return Object.assign(server, {
    url,
    send,
    metrics,
    post: async (...args) => (await send(...args)).json(),
    /** The value of one series, such as `emochat_answered_total{task="emo"}`. */
    async metric(series) {
      const line = (await metrics()).split('\n').find((each) => each.startsWith(`${series} `));
      if (!line) throw new Error(`There is no metric ${series}.`);
      return Number(line.slice(series.length));
    },
    stop() {
      child.kill('SIGKILL');
      return server.exited;
    },
  });
}

/** A server that ends with the test. */
export async function serverFor(t, model, ...flags) {
  const server = await startServer(model, ...flags);
  t.after(server.stop);
  return server;
}

/** Waits until `condition` holds. The limit is only there to end a broken test. */
export async function until(condition) {
  for (const end = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    if (Date.now() > end) throw new Error(`Never happened: ${condition}`);
  }
}
