// emo beside a dedicated sentiment model, and emoBatch beside single calls.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startInBrowser } from '../browser.mjs';
import { timeLabel, using } from '../calls.mjs';
import { DISTILBERT, EMO_MODELS, emochat } from '../engines.mjs';
import { MODELS, PEER_MODELS } from '../paths.mjs';
import { figure, printTable, summary, threadCount, times } from '../report.mjs';
import { median, takeTurns } from '../sampling.mjs';
import { review, REVIEW_TOKENS } from '../workload.mjs';

const BATCH_TEXTS = 8;
const WARM_UP_CALLS = 3;

/** @param {string} folder */
const folderBytes = (folder) => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);

/** @param {import('../main.mjs').Plan} plan */
export async function run({ threads: threadCounts, allow }) {
  const contenders = [...EMO_MODELS.map(({ name, model }) => emochat(name, model)), DISTILBERT];
  const folders = [...EMO_MODELS.map(({ model }) => join(MODELS, model)), join(PEER_MODELS, 'distilbert')];
  const rows = [['model files, MB', ...folders.map((folder) => figure(folderBytes(folder) / 1e6))]];
  const texts = Array.from({ length: BATCH_TEXTS }, (_, index) => review(index).text);

  for (const threads of threadCounts) {
    await using(
      contenders.map((engine) => () => startInBrowser(engine, { threads })),
      async (engines) => {
        /** @type {(engine: import('../engines.mjs').Running, round: number) => Promise<number>} */
        const timeOne = (engine, round) => timeLabel(engine, review(round));
        await takeTurns(engines, { most: WARM_UP_CALLS, seconds: Infinity }, timeOne);
        const singles = await takeTurns(engines, allow(9, 3), timeOne);
        const ours = engines.filter((engine) => engine.ours);
        const batches = await takeTurns(ours, allow(2, 6), (engine) => engine.call('play', { name: 'batch', texts }));
        const on = threadCount(threads);
        rows.push(
          [`one text, ${on}, ms`, ...singles.map(summary)],
          [
            `emoBatch of ${BATCH_TEXTS}, ${on}, ms a text`,
            ...batches.map((own) => summary(own.map(({ batchMs }) => batchMs))),
            '',
          ],
          [
            `emoBatch against single calls, ${on}`,
            ...batches.map((own) => times(median(own.map(({ singleMs, batchMs }) => singleMs / batchMs)))),
            '',
          ],
        );
      },
    );
  }
  printTable(`Sentiment of ${REVIEW_TOKENS}-token texts`, ['', ...contenders.map(({ name }) => name)], rows);
}
