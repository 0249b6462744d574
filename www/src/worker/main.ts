/** The worker's entry. The model's worker, its threads and the short jobs all run this one script. */
import { isFailure, messageOf } from '../errors.js';
import { crash, type Method, type RequestOf, type ResultOf, type ToWorker } from '../protocol.js';
import { startBuild } from './build.js';
import { instantiate, serveThread } from './core.js';
import { load } from './load.js';
import { post } from './port.js';
import type { Caller, Runner } from './runner.js';
import { Sessions } from './sessions.js';
import { measure } from './source.js';
import { tableHandlers } from './tables.js';

type Handler<M extends Method> = (request: RequestOf<M>, caller: Caller) => ResultOf<M> | Promise<ResultOf<M>>;

let runner: Runner;
let sessions: Sessions;

const handlers: { [M in Method]: Handler<M> } = {
  load: (setup, caller) =>
    load(setup, caller, (started) => {
      runner = started;
      sessions = new Sessions(started);
    }),
  async serveThread({ module, memory, address }) {
    await instantiate({ module_or_path: module, memory });
    serveThread(address);
  },
  run: ({ task, options }, caller) => runner.run(task, options, caller),
  route: (text) => runner.runtime.route(text),
  setRules: (rules) => runner.runtime.setRules(rules),
  metrics: () => runner.runtime.metrics(),
  openSession: (options) => sessions.open(options),
  runInSession: (request, caller) => sessions.run(request, caller),
  closeSession: (id) => sessions.close(id),
  async modelSize({ builds, address }) {
    const core = startBuild(builds);
    return (await Promise.all([measure(address, core), core]))[0];
  },
  ...tableHandlers,
};

const running = new Map<number, AbortController>();

async function answer(id: number, method: Method, request: unknown): Promise<void> {
  const call = new AbortController();
  running.set(id, call);
  const handler = handlers[method] as (request: unknown, caller: Caller) => unknown;
  try {
    const result = await handler(request, {
      signal: call.signal,
      update: (update) => post({ type: 'update', id, update }),
    });
    post({ type: 'result', id, result });
  } catch (thrown) {
    if (isFailure(thrown)) post({ type: 'failure', id, failure: { code: thrown.code, message: thrown.message } });
    else die(thrown);
  } finally {
    running.delete(id);
  }
}

/** After a trap the instance cannot be trusted, so the page ends this worker. */
function die(thrown: unknown): void {
  post({ type: 'fatal', failure: crash(messageOf(thrown)) });
}

addEventListener('message', ({ data }: MessageEvent<ToWorker>) => {
  if (data.type === 'cancel') running.get(data.id)?.abort();
  else void answer(data.id, data.method, data.request);
});
addEventListener('messageerror', () => die('a message to it was lost'));
addEventListener('unhandledrejection', (event) => {
  event.preventDefault();
  die(event.reason);
});

if (isSecureContext) {
  const lock = `emochat:worker:${crypto.randomUUID()}`;
  navigator.locks.request(lock, () => new Promise(() => post({ type: 'alive', lock }))).catch(() => undefined);
}
