import { indexOfLargest, int64Row, openSession } from './onnx-session.mjs';
import { openTokenizer } from './storage.mjs';

const FOLDER = '/peer-models/distilbert';
const LABELS = ['negative', 'positive'];

/** @param {{ threads: number }} options */
export async function open({ threads }) {
  const [session, tokenizer] = await Promise.all([openSession(FOLDER, threads), openTokenizer(FOLDER)]);
  return {
    /** @param {{ text: string }} review */
    async emo({ text }) {
      const started = performance.now();
      const { logits } = await session.run({ input_ids: int64Row(tokenizer.encode(text)) });
      return { label: LABELS[indexOfLargest(logits.data)], ms: performance.now() - started };
    },
  };
}
