// llama.cpp as node-llama-cpp builds it, with kernels for each kind of CPU. conda-forge's build stops at SSE3.
import { join } from 'node:path';
import { getLlama, LlamaLogLevel } from 'node-llama-cpp';
import { tokenLoop } from '../page/token-loop.mjs';
import { PEER_MODELS } from '../paths.mjs';

/**
 * @param {import('../models.mjs').Model} benchmarked
 * @param {string} format
 * @param {{ threads: number, contextSize: number, flashAttention: boolean }} options
 * @returns {Promise<import('../engines.mjs').Running>}
 */
export async function startLlamaCpp({ id }, format, options) {
  const llama = await getLlama({ gpu: false, build: 'never', skipDownload: true, logLevel: LlamaLogLevel.error });
  const model = await llama.loadModel({ modelPath: join(PEER_MODELS, `${id}-${format}.gguf`) });
  const context = await model.createContext(options);
  const sequence = context.getSequence();

  /** Its own generation loop, which is kept going while it is fed its own tokens. */
  let generation;
  let generated;
  async function stop() {
    await generation?.return();
    generation = generated = undefined;
  }

  const { complete } = tokenLoop({
    encode: (text) => model.tokenize(text, true),
    decode: (tokens) => model.detokenize(tokens, true),
    async forward(tokens) {
      if (tokens.length > 1 || tokens[0] !== generated) await stop();
      generation ??= sequence.evaluate(tokens, { temperature: 0, yieldEogToken: true });
      return (generated = (await generation.next()).value);
    },
    mark: () => undefined,
    async rewind(_, length) {
      await stop();
      await sequence.eraseContextTokenRanges([{ start: length, end: sequence.nextTokenIndex }]);
    },
  });
  const instructions = ['AVX512', 'AVX2', 'NEON'].find((name) => llama.systemInfo.includes(`${name} = 1`));
  const build = `${llama.llamaCppRelease.release} ${instructions ?? 'without wide SIMD'}`;
  const name = `llama.cpp ${build} ${format}${options.flashAttention ? ', flash attention' : ''}`;
  return { name, call: (_, request) => complete(request), close: () => llama.dispose() };
}
