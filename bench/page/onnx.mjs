import { indexOfLargest, int64Row, openSession, Tensor } from './onnx-session.mjs';
import { openTokenizer, readStoredJson } from './storage.mjs';
import { tokenLoop } from './token-loop.mjs';

/** @param {{ model: string, float: string, threads: number, graph?: string }} options */
export async function open({ model, float, threads, graph }) {
  const [session, tokenizer, config] = await Promise.all([
    openSession(model, threads, graph),
    openTokenizer(float),
    readStoredJson(`${float}/config.json`),
  ]);
  const heads = config.num_key_value_heads;
  const headSize = config.hidden_size / config.num_attention_heads;
  const names = session.inputNames.filter((name) => name.startsWith('past_key_values'));

  /** @type {(tensorFor: (name: string) => Tensor) => Record<string, Tensor>} */
  const pastOf = (tensorFor) => Object.fromEntries(names.map((name) => [name, tensorFor(name)]));
  /** @type {(length: number, valueAt?: (index: number) => number) => Tensor} */
  const tensorOf = (length, valueAt = () => 0) => {
    const values = new Float32Array(heads * length * headSize).map((_, index) => valueAt(index));
    return new Tensor('float32', values, [1, heads, length, headSize]);
  };
  let past = pastOf(() => tensorOf(0));

  /** @type {(tokens: number[], position: number) => Promise<Float32Array>} */
  async function logits(tokens, position) {
    const mask = int64Row(new Array(position + tokens.length).fill(1));
    const outputs = await session.run({ input_ids: int64Row(tokens), attention_mask: mask, ...past });
    past = pastOf((name) => outputs[name.replace('past_key_values', 'present')]);
    return outputs.logits.data;
  }

  return tokenLoop({
    ...tokenizer,
    logits,
    forward: async (tokens, position) => indexOfLargest(await logits(tokens, position)),
    mark: () => past,
    rewind: (mark) => (past = mark),
    // Real keys and values, repeated: attention costs the same whatever they say.
    stretch(length) {
      past = pastOf((name) => {
        const { data } = past[name];
        return tensorOf(length, (index) => data[index % data.length]);
      });
    },
  });
}
