import { indexOfLargest, openSession, Tensor } from './onnx-session.mjs';
import { openTokenizer } from './storage.mjs';

const FOLDER = '/peer-models/distilbert';
const LABELS = ['negative', 'positive'];

/** Pads with zeros, which are DistilBERT's `[PAD]` and the mask's "ignore". @param {number[][]} rows */
function padded(rows) {
  const width = Math.max(...rows.map((row) => row.length));
  const values = new BigInt64Array(rows.length * width);
  rows.forEach((row, index) => values.set(row.map(BigInt), index * width));
  return new Tensor('int64', values, [rows.length, width]);
}

/** @param {{ threads: number }} options */
export async function open({ threads }) {
  const [session, tokenizer] = await Promise.all([openSession(FOLDER, threads), openTokenizer(FOLDER)]);

  /** @param {number[][]} rows */
  async function labelBatch(rows) {
    const mask = rows.map((row) => row.map(() => 1));
    const { logits } = await session.run({ input_ids: padded(rows), attention_mask: padded(mask) });
    return rows.map((_, row) => LABELS[indexOfLargest(logits.data.subarray(2 * row, 2 * row + 2))]);
  }

  return {
    /** @param {{ text: string }} review */
    async emo({ text }) {
      const started = performance.now();
      const [label] = await labelBatch([tokenizer.encode(text)]);
      return { label, ms: performance.now() - started };
    },

    /** Sorts the texts by their tokens, so that a batch has little padding. @param {{ texts: string[], batchSize: number }} file */
    async emoFile({ texts, batchSize }) {
      const started = performance.now();
      const rows = texts.map((text, place) => ({ place, tokens: tokenizer.encode(text) }));
      rows.sort((a, b) => a.tokens.length - b.tokens.length);
      const labels = new Array(texts.length);
      for (let first = 0; first < rows.length; first += batchSize) {
        const batch = rows.slice(first, first + batchSize);
        const given = await labelBatch(batch.map(({ tokens }) => tokens));
        batch.forEach(({ place }, index) => (labels[place] = given[index]));
      }
      return { labels, ms: performance.now() - started };
    },
  };
}
