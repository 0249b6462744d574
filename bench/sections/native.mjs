import { using } from '../calls.mjs';
import { GGUF_FORMATS, OUR_FORMATS } from '../engines.mjs';
import { climb } from '../ladder.mjs';
import { startEmochat } from '../native/emochat.mjs';
import { startLlamaCpp } from '../native/llama-cpp.mjs';

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  /** @param {string[]} formats */
  const chosen = (formats) => formats.filter((format) => plan.formats.includes(format));
  for (const model of plan.models) {
    for (const threads of plan.threads) {
      const ours = chosen(OUR_FORMATS).map((format) => () => startEmochat(model, format, threads));
      // Flash attention makes llama.cpp prefill faster and decode slower, so it runs both ways.
      const peers = chosen(GGUF_FORMATS).flatMap((format) =>
        [true, false].map((flashAttention) => {
          return () => startLlamaCpp(model, format, { threads, contextSize: plan.sizes.contextTokens, flashAttention });
        }),
      );
      const place = { table: 'Native', model, threads };
      await using([...ours, ...peers], (engines) => {
        return climb(engines, plan, place, (engine, figure) => plan.record(place, engine, figure));
      });
    }
  }
}
