/** Turns a call's options into what the worker takes and what stays on the page. */
import type { BatchOptions, BothOptions, Reply, TurnOptions } from '../types.js';
import { checkOptions } from './arguments.js';
import type { Listeners } from './connection.js';

export type AnyOptions = BothOptions & BatchOptions;

export function splitOptions(given: AnyOptions | undefined): { options: object; listeners: Listeners } {
  const { signal, onText, onEmotion, onProgress, ...options } = checkOptions(given);
  const onUpdate: Listeners['onUpdate'] = (update) => {
    if (update.type === 'text') onText?.(update.text);
    if (update.type === 'emotion') onEmotion?.(update.emotion);
    if (update.type === 'progress') onProgress?.({ done: update.done, total: update.total });
  };
  // The engine can retry a bad reply only while none of it has been seen.
  return { options: onText ? { ...options, stream: true } : options, listeners: { signal, onUpdate } };
}

/** A reply in pieces. It starts at the first `next()`, and stops when the reader leaves. */
export async function* streamOf(
  chat: (options: TurnOptions) => Promise<Reply>,
  given?: TurnOptions,
): AsyncGenerator<string, Reply> {
  const { signal, onText, ...options } = checkOptions(given);
  signal?.throwIfAborted();
  const reader = new AbortController();
  const abort = (): void => reader.abort(signal?.reason);
  signal?.addEventListener('abort', abort);

  const pieces: string[] = [];
  let settled = false;
  let wake: (() => void) | undefined;
  const reply = chat({
    ...options,
    signal: reader.signal,
    onText(piece) {
      onText?.(piece);
      pieces.push(piece);
      wake?.();
    },
  });
  const settle = (): void => {
    settled = true;
    wake?.();
  };
  reply.then(settle, settle);

  try {
    for (;;) {
      signal?.throwIfAborted();
      const piece = pieces.shift();
      if (piece !== undefined) yield piece;
      else if (settled) return await reply;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    signal?.removeEventListener('abort', abort);
    reader.abort();
  }
}
