/** Answers the page's requests, and tells it when this worker can no longer be trusted. */
import { isFailure, messageOf } from '../errors.js';
import { crash, type Method, type RequestOf, type ResultOf, type ToWorker, type Update } from '../protocol.js';
import { post } from './port.js';

export interface RequestContext {
  signal: AbortSignal;
  update: (update: Update) => void;
}

export type Handlers<Own extends Method> = {
  [M in Own]: (request: RequestOf<M>, context: RequestContext) => ResultOf<M> | Promise<ResultOf<M>>;
};

/** After a trap the instance cannot be trusted, so the page ends this worker. */
function reportCrash(thrown: unknown): void {
  post({ type: 'fatal', failure: crash(messageOf(thrown)) });
}

export function serve<Own extends Method>(handlers: Handlers<Own>): void {
  const running = new Map<number, AbortController>();

  async function answer(id: number, method: Method, request: unknown): Promise<void> {
    const call = new AbortController();
    running.set(id, call);
    const handler = handlers[method as Own] as (request: unknown, context: RequestContext) => unknown;
    try {
      const result = await handler(request, {
        signal: call.signal,
        update: (update) => post({ type: 'update', id, update }),
      });
      post({ type: 'result', id, result });
    } catch (thrown) {
      if (!isFailure(thrown)) return reportCrash(thrown);
      const { code, message, status } = thrown;
      post({ type: 'failure', id, failure: { code, message, status } });
    } finally {
      running.delete(id);
    }
  }

  addEventListener('message', ({ data }: MessageEvent<ToWorker>) => {
    if (data.type === 'cancel') running.get(data.id)?.abort();
    else void answer(data.id, data.method, data.request);
  });
  addEventListener('messageerror', () => reportCrash('a message to it was lost'));
  addEventListener('unhandledrejection', (event) => {
    event.preventDefault();
    reportCrash(event.reason);
  });

  if (isSecureContext) {
    const lock = `emochat:worker:${crypto.randomUUID()}`;
    navigator.locks.request(lock, () => new Promise(() => post({ type: 'alive', lock }))).catch(() => undefined);
  }
}
