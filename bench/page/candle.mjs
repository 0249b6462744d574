import init, { Model } from '/candle/candle_peer.js';
import { openStored, openTokenizer } from './storage.mjs';
import { tokenLoop } from './token-loop.mjs';

/** @param {{ model: string, float: string }} options */
export async function open({ model: url, float }) {
  const [file, tokenizer] = await Promise.all([
    openStored(url),
    openTokenizer(float),
    init(),
  ]);
  let model = new Model({ size: file.getSize(), readAt: (into, at) => file.read(into, { at }) });
  file.close();

  return tokenLoop({
    ...tokenizer,
    forward: (tokens, position) => model.forward(Uint32Array.from(tokens), position),
    logits: (tokens, position) => model.logits(Uint32Array.from(tokens), position),
    mark: () => model.fork(),
    rewind(mark) {
      model.free();
      model = mark.fork();
    },
  });
}
