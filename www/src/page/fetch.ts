/** A `fetch` that the package's workers answer. Only a request's method, path and body are looked at. */
import type { EmbeddingsRoute } from './embeddings.js';
import type { Supervisor } from './supervisor.js';

export async function respond(
  supervisor: Supervisor,
  embeddings: EmbeddingsRoute,
  input: RequestInfo | URL,
  init?: RequestInit,
): Promise<Response> {
  // The base serves only to read a relative address: nothing is sent.
  const request = new Request(input instanceof Request ? input : new URL(input, 'http://localhost'), init);
  const asked = { method: request.method, path: new URL(request.url).pathname, body: await request.text() };
  const reader = new AbortController();
  // `request.signal` stops following `init.signal` once the request is garbage-collected, so the latter comes first.
  const signal = init?.signal ?? request.signal;
  signal.throwIfAborted();
  signal.addEventListener('abort', () => reader.abort(signal.reason), { signal: reader.signal });

  return new Promise((resolve, reject) => {
    let stream: ReadableStreamDefaultController<Uint8Array> | undefined;
    function send(frames: string): void {
      if (!stream) {
        const body = new ReadableStream<Uint8Array>({ start: (own) => void (stream = own), cancel: () => reader.abort() });
        resolve(new Response(body, { headers: { 'content-type': 'text/event-stream' } }));
      }
      stream!.enqueue(new TextEncoder().encode(frames));
    }

    const answer =
      asked.method === 'POST' && asked.path.endsWith('/embeddings')
        ? embeddings(asked.body, reader.signal)
        : supervisor.request('fetch', asked, { signal: reader.signal, onUpdate: (update) => update.type === 'text' && send(update.text) });
    answer
      .then(({ status, body, isFinal }) => {
        if (body.startsWith('{')) {
          const headers = { 'content-type': 'application/json', ...(isFinal && { 'x-should-retry': 'false' }) };
          return resolve(new Response(body, { status, headers }));
        }
        send(body);
        stream!.close();
      })
      .catch((thrown: unknown) => (stream ? stream.error(thrown) : reject(thrown)))
      .finally(() => reader.abort());
  });
}
