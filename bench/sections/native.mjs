import { using } from '../calls.mjs';
import { climb } from '../ladder.mjs';
import { startEmochat } from '../native/emochat.mjs';
import { startLlamaCpp } from '../native/llama-cpp.mjs';
import { printComparison, threadCount } from '../report.mjs';

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  /** Fewer samples than in the browser, to keep the whole run short. @type {typeof plan.allow} */
  const allow = (most, seconds) => plan.allow(Math.min(most, 3), seconds / 3);
  for (const threads of plan.threads) {
    // Flash attention makes llama.cpp prefill faster and decode slower, so it runs both ways.
    const peers = [true, false].map((flashAttention) => {
      return () => startLlamaCpp({ threads, contextSize: plan.sizes.contextTokens, flashAttention });
    });
    await using([() => startEmochat({ threads }), ...peers], async (engines) => {
      const lines = await climb(engines, { ...plan, allow }, threads);
      printComparison(`Native, ${threadCount(threads)}`, engines, Object.values(lines));
    });
  }
}
