import type { Reply } from '../index.js';

/** The fields of a reply that no model wrote. `begun` is the time at which the message was sent. */
export function fixedReply(reply: string, begun: number): Omit<Reply, 'source' | 'risk'> {
  const [usage, latencyMs] = [{ promptTokens: 0, cachedTokens: 0, completionTokens: 0 }, performance.now() - begun];
  return { reply, finishReason: 'stop', usage, firstTokenMs: latencyMs, latencyMs };
}
