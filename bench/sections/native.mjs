import { using } from '../calls.mjs';
import { climb } from '../ladder.mjs';
import { startEmochat, startLlamaCpp } from '../native.mjs';
import { printComparison, threadCount } from '../report.mjs';

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  for (const threads of plan.threads) {
    const options = { threads, contextTokens: plan.sizes.contextTokens };
    await using([() => startEmochat(options), () => startLlamaCpp(options)], async (engines) => {
      const lines = await climb(engines, plan, { lanes: 1, fills: () => true });
      printComparison(`Native, ${threadCount(threads)}`, engines, Object.values(lines));
    });
  }
}
