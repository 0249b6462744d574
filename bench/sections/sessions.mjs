// Whether a conversation stays fast.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { ENGINES } from '../engines.mjs';
import { figure, printTable, summary, threadCount, times } from '../report.mjs';
import { median } from '../sampling.mjs';
import { remark } from '../workload.mjs';

const EARLY_TURN = 5;
/** One turn is one sample, so the turns this near to it are shown too. */
const NEIGHBOURS = 2;
/** Far less than a person takes to read and type, and all the idle time that the session gets. */
const PAUSE_MS = 250;

/** @param {import('../main.mjs').Plan} plan */
export async function run({ threads: threadCounts, sizes: { lateTurn, replyTokens } }) {
  const threads = Math.max(...threadCounts);
  const texts = Array.from({ length: lateTurn + NEIGHBOURS }, (_, turn) => remark(turn));
  /** @type {import('../engines.mjs').Completion[]} */
  const turns = await using([() => startInBrowser(ENGINES.emochat, { threads })], ([engine]) => {
    return engine.call('play', { name: 'conversation', texts, maxTokens: 2 * replyTokens, pauseMs: PAUSE_MS });
  });

  /** @param {number} turn */
  const around = (turn) => turns.slice(turn - 1 - NEIGHBOURS, turn + NEIGHBOURS).map((each) => each.firstTokenMs);
  const [early, late] = [turns[EARLY_TURN - 1], turns[lateTurn - 1]];
  const [aroundEarly, aroundLate] = [around(EARLY_TURN), around(lateTurn)];
  printTable(
    `A session, ${threadCount(threads)}`,
    ['', `turn ${EARLY_TURN}`, `turn ${lateTurn}`, 'ratio'],
    [
      [
        'first token, ms',
        figure(early.firstTokenMs),
        figure(late.firstTokenMs),
        times(late.firstTokenMs / early.firstTokenMs),
      ],
      [
        `the same with ${NEIGHBOURS} turns either side, ms`,
        summary(aroundEarly),
        summary(aroundLate),
        times(median(aroundLate) / median(aroundEarly)),
      ],
      [
        'slowest first token since turn 2, ms',
        ...[EARLY_TURN, lateTurn].map((turn) =>
          figure(Math.max(...turns.slice(1, turn).map((each) => each.firstTokenMs))),
        ),
        '',
      ],
      ['prompt tokens (cached)', ...[early, late].map((each) => `${each.promptTokens} (${each.cachedTokens})`), ''],
    ],
  );
}
