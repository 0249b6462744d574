/**
 * Times one of our chat calls. Whatever the engine's own clock misses, such as messages between threads,
 * is charged to the first token.
 * @param {() => Promise<import('../../www/src/types').Reply>} chat
 * @returns {Promise<import('../engines.mjs').Completion>}
 */
export async function completion(chat) {
  const started = performance.now();
  const { reply, usage, firstTokenMs, latencyMs } = await chat();
  const decodeMs = latencyMs - firstTokenMs;
  return { text: reply, ...usage, firstTokenMs: performance.now() - started - decodeMs, decodeMs };
}
