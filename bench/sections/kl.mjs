// How far each engine's predictions are from the float model's, on the texts of the `divergence` example.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { contenders } from '../engines.mjs';
import { floatFile, readJson } from '../models.mjs';
import { meanKl } from '../page/divergence.mjs';
import { LOGITS_TOOL, MODELS } from '../paths.mjs';
import { sideBySide } from '../sampling.mjs';

/**
 * @typedef {import('../engines.mjs').Engine} Engine
 * @typedef {{ line: string, tokens: number[], file: string }} Text
 * @typedef {(figure: import('../results.mjs').Figure) => void} OnFigure
 */

/** @param {Buffer} bytes */
const floats = (bytes) => new Float32Array(new Uint8Array(bytes).buffer);

/**
 * Logits are not in the package's API. The native ones are the same bits, as tests/browser/logits.test.mjs checks.
 * @type {(engine: Engine, model: import('../models.mjs').Model, texts: Text[], onFigure: OnFigure) => Promise<void>}
 */
async function measureOurs(engine, model, texts, onFigure) {
  for (const { line, tokens, file } of texts) {
    const args = [join(MODELS, engine.page.model), ...tokens.map(String)];
    const { stdout } = await promisify(execFile)(LOGITS_TOOL, args, { encoding: 'buffer', maxBuffer: Infinity });
    const reference = floats(readFileSync(floatFile(model, file)));
    onFigure({ line, value: meanKl(reference, floats(stdout), reference.length / tokens.length) });
  }
}

/** @type {(engine: Engine, texts: Text[], onFigure: OnFigure) => Promise<void>} */
function measurePeer(engine, texts, onFigure) {
  const start = () => startInBrowser(engine, { threads: 1, contextTokens: 512, graph: 'unpruned.onnx' });
  return using([start], async ([{ call }]) => {
    for (const { line, tokens, file } of texts) {
      /** @param {number} step */
      const kl = (step) => call('kl', { tokens, url: `${engine.page.float}/${file}`, step });
      // The GGUF engines give the last token's logits only.
      onFigure({ line, value: await kl(engine.page.model.endsWith('.gguf') ? 1 : tokens.length) });
      // Dynamic int8 has one scale for all the activations of a pass, so it is closer when it decodes.
      if (engine.format === 'int8') onFigure({ line: `${line}, decoding`, value: await kl(1) });
    }
  });
}

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  for (const model of plan.models) {
    const texts = ['English', 'Chinese'].map((language) => {
      const name = language.toLowerCase();
      return { line: `KL, ${language}`, tokens: readJson(floatFile(model, `${name}.json`)), file: `${name}.f32` };
    });
    const engines = contenders(plan, model).filter(({ cannot, otherModel }) => !cannot && !otherModel);
    await sideBySide(engines.toReversed(), availableParallelism(), async (engine) => {
      /** @type {OnFigure} */
      const onFigure = (figure) => plan.record({ table: 'KL', model }, engine, figure);
      if (engine.noLogits) for (const { line } of texts) onFigure({ line, note: engine.noLogits });
      else if (engine.ours) await measureOurs(engine, model, texts, onFigure);
      else await measurePeer(engine, texts, onFigure);
    });
  }
}
