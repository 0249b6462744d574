// Whether a conversation stays fast.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { ourContenders, withSpeculation } from '../engines.mjs';
import { median } from '../sampling.mjs';
import { remark } from '../workload.mjs';

const EARLY_TURN = 5;
/** Far less than a person takes to read and type, and all the idle time that the session gets. */
const PAUSE_MS = 250;

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const { lateTurn, replyTokens } = plan.sizes;
  const threads = Math.max(...plan.threads);
  const texts = Array.from({ length: lateTurn }, (_, turn) => remark(turn));
  const conversation = { name: 'conversation', texts, maxTokens: 2 * replyTokens, pauseMs: PAUSE_MS };
  for (const model of plan.models) {
    for (const engine of ourContenders(plan, model)) {
      const start = () => startInBrowser(withSpeculation(engine, true), { threads });
      /** @type {import('../engines.mjs').Completion[]} */
      const turns = await using([start], ([running]) => running.call('play', conversation));
      const waits = turns.map(({ firstTokenMs }) => firstTokenMs);
      // The first turn reads the system prompt, in code that the browser has not yet optimised.
      const [usual, slowest] = [median(waits.slice(1)), Math.max(...waits.slice(1))];
      const figures = {
        'median first token, ms': usual,
        'slowest, ms': slowest,
        'slowest against median': slowest / usual,
        [`turn ${EARLY_TURN}, ms`]: waits[EARLY_TURN - 1],
        [`turn ${lateTurn}, ms`]: waits.at(-1),
        [`prompt tokens at turn ${lateTurn}`]: turns.at(-1).promptTokens,
      };
      for (const [line, value] of Object.entries(figures)) {
        plan.record({ table: 'A session', model, threads }, engine, { line, value });
      }
    }
  }
}
