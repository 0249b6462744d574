// What Granite's chat adapter costs: the same calls on one loaded model, with it and without, in pairs.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { emochat } from '../engines.mjs';
import { SMOLLM2 } from '../models.mjs';
import { figure, percent, printTable, threadCount } from '../report.mjs';
import { median, takeTurns } from '../sampling.mjs';
import { storyPrompt } from '../workload.mjs';

const GRANITE = emochat('emochat, Granite', 'granite-4.0-350m');
/** @type {Record<string, (completion: import('../engines.mjs').Completion) => number>} Milliseconds for each token. */
const LINES = {
  prefill: ({ firstTokenMs, promptTokens, cachedTokens }) => firstTokenMs / (promptTokens - cachedTokens),
  decode: ({ decodeMs, completionTokens }) => decodeMs / (completionTokens - 1),
};

/** @param {import('../main.mjs').Plan} plan */
export async function run({ threads, sizes, allow }) {
  const rows = [];
  for (const count of threads) {
    const [plain, adapted] = await using([() => startInBrowser(GRANITE, { threads: count })], ([engine]) =>
      takeTurns([false, true], allow(31, 25), (adapter, sample) => {
        const prompt = storyPrompt(SMOLLM2, { cached: sizes.shortContext - 24, added: 24, sample: sample % 5 });
        return engine.call('complete', { ...prompt, maxTokens: sizes.replyTokens, adapter });
      }),
    );
    for (const [line, time] of Object.entries(LINES)) {
      const ratios = adapted.slice(0, plain.length).map((sample, pair) => time(sample) / time(plain[pair]));
      const rates = [plain, adapted].map((samples) => figure(1000 / median(samples.map(time))));
      rows.push([`${line}, ${threadCount(count)}`, ...rates, `${percent(median(ratios) - 1)} (${ratios.length})`]);
    }
  }
  printTable("Granite's chat adapter", ['', 'without, tok/s', 'with, tok/s', 'added time (pairs)'], rows);
}
