// What speculation gains on a reply that quotes its prompt, and costs on one that cannot.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { ourContenders, withSpeculation } from '../engines.mjs';
import { progress } from '../report.mjs';
import { median, takeTurns } from '../sampling.mjs';

const NOTICE =
  'The ferry to the island leaves at seven and takes a little over an hour when the sea is calm. Most of the ' +
  'pasengers are teachers, nurses and builders who cross every day, so they know each other by name and keep the ' +
  'same seats. In winter the crossing is often cancelled, and the school then closes until the wind drops.';
const PROMPTS = {
  quoting: `Correct the spelling in this text, and change nothing else:\n\n${NOTICE}`,
  'nothing to quote': 'Write a long story about a lighthouse keeper.',
};

/**
 * Tokens a second with speculation and without.
 * @type {(pair: import('../engines.mjs').Running[], text: string, plan: import('../main.mjs').Plan) => Promise<number[]>}
 */
async function timeReply(pair, text, { allow, sizes }) {
  const request = { text, maxTokens: 7 * sizes.replyTokens };
  /** @type {import('../engines.mjs').Completion[][]} */
  const replies = await takeTurns(pair, allow(2, Infinity), (engine) => engine.call('complete', request));
  const texts = [...new Set(replies.flat().map((reply) => JSON.stringify(reply.text)))];
  if (texts.length > 1) throw new Error(`${pair[0].name} gave different replies: ${texts.join(' and ')}`);
  progress(`${pair[0].name} says ${texts[0]}`);
  return replies.map((own) => median(own.map((reply) => (1000 * (reply.completionTokens - 1)) / reply.decodeMs)));
}

/** @param {import('../main.mjs').Plan} plan */
export async function run(plan) {
  const threads = Math.min(...plan.threads);
  for (const model of plan.models) {
    for (const engine of ourContenders(plan, model)) {
      const starters = [true, false].map((on) => () => startInBrowser(withSpeculation(engine, on), { threads }));
      await using(starters, async (pair) => {
        // A browser optimises code only once it has run.
        for (const each of pair) await each.call('complete', { text: 'Count from one to ten.', maxTokens: 8 });
        for (const [kind, text] of Object.entries(PROMPTS)) {
          const [on, off] = await timeReply(pair, text, plan);
          const figures = { 'on, tok/s': on, 'off, tok/s': off, 'on against off': on / off };
          for (const [line, value] of Object.entries(figures)) {
            plan.record({ table: 'Speculation', model, threads }, engine, { line: `${kind}: ${line}`, value });
          }
        }
      });
    }
  }
}
