import { meanKl } from './divergence.mjs';

/**
 * A peer that offers a forward pass and leaves the loop to its caller.
 * @typedef {object} Backend
 * @property {(text: string) => number[] | Promise<number[]>} encode
 * @property {(tokens: number[]) => string | Promise<string>} decode
 * @property {(tokens: number[], position: number) => number | Promise<number>} forward Gives the likeliest next token.
 * @property {(tokens: number[], position: number) => Float32Array | Promise<Float32Array>} [logits] A row a token.
 * @property {() => any} mark Notes the cache as it stands. A mark with `free` is freed when no longer needed.
 * @property {(mark: any, length: number) => unknown} rewind Returns to a mark, which stays valid.
 * @property {(length: number) => void} [stretch] Makes the cache this long without computing it.
 */

const CHUNK_TOKENS = 512;

/**
 * Greedy completion that keeps the KV of the prompt's prefix, and of the last prompt for a prefix that extends it.
 * @param {Backend} backend
 */
export function tokenLoop(backend) {
  const empty = { text: '', length: 0, mark: backend.mark() };
  let kept = empty;
  let last = empty;
  let length = 0;

  /** @param {number[]} tokens */
  async function append(tokens) {
    let next = 0;
    for (let start = 0; start < tokens.length; start += CHUNK_TOKENS) {
      const chunk = tokens.slice(start, start + CHUNK_TOKENS);
      next = await backend.forward(chunk, length);
      length += chunk.length;
    }
    return next;
  }

  /** @type {(old: typeof empty, text: string) => typeof empty} */
  function replace(old, text) {
    if (old !== empty) old.mark?.free?.();
    return { text, length, mark: backend.mark() };
  }

  return {
    /** @type {import('../engines.mjs').Completer['complete']} */
    async complete({ prefix, rest, maxTokens, filler }) {
      const started = performance.now();
      const base = [last, kept].find(({ text }) => prefix.startsWith(text)) ?? empty;
      const cachedTokens = (length = base.length);
      await backend.rewind(base.mark, length);
      if (prefix !== kept.text) {
        const missing = await backend.encode(prefix.slice(base.text.length));
        if (filler && backend.stretch) backend.stretch((length += missing.length));
        else await append(missing);
        kept = replace(kept, prefix);
      }
      const reply = [await append(await backend.encode(rest))];
      const firstTokenMs = performance.now() - started;
      const promptTokens = length;
      last = replace(last, prefix + rest);

      const decodeStarted = performance.now();
      while (reply.length < maxTokens) reply.push(await append(reply.slice(-1)));
      const decodeMs = performance.now() - decodeStarted;
      const text = await backend.decode(reply);
      return { text, promptTokens, cachedTokens, completionTokens: reply.length, firstTokenMs, decodeMs };
    },

    /**
     * The KL from the logits at `url`, with `step` tokens in a pass. It spoils the cache for `complete`.
     * @param {{ tokens: number[], url: string, step: number }} text
     */
    async kl({ tokens, url, step }) {
      const reference = new Float32Array(await (await fetch(url)).arrayBuffer());
      const logits = new Float32Array(reference.length);
      const vocabulary = reference.length / tokens.length;
      await backend.rewind(empty.mark, 0);
      for (let start = 0; start < tokens.length; start += step) {
        const chunk = tokens.slice(start, start + step);
        const rows = await backend.logits(chunk, start);
        if (rows.length !== chunk.length * vocabulary) throw new Error('The engine left out some logits.');
        logits.set(rows, start * vocabulary);
      }
      return meanKl(reference, logits, vocabulary);
    },
  };
}
