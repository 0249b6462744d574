/**
 * Times five aspects and the themes of short reviews, in Chromium on one thread:
 * `node bench/themes/speed.mjs DATA_FOLDER [--rows 1000,10000] [--language zh]`.
 */
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { launch } from '../../tests/browser/support/chromium.mjs';
import { MINI } from '../../tests/browser/support/page.mjs';
import { serve } from '../../tests/browser/support/server.mjs';
import { warnIfBusy } from '../quiet.mjs';
import { figure, printTable, progress } from '../report.mjs';
import { fixedSample, readTable } from '../sentiment/rows.mjs';

const SETS = {
  en: { files: ['dynasent_train', 'cr'], aspects: ['food', 'service', 'price', 'quality', 'delivery'] },
  zh: { files: ['waimai'], aspects: ['味道', '配送', '价格', '分量', '服务'] },
};

const { values: flags, positionals } = parseArgs({
  options: { rows: { type: 'string', default: '1000,10000' }, language: { type: 'string', default: 'en' } },
  allowPositionals: true,
});
const { files, aspects } = SETS[flags.language];
const reviews = files.flatMap((name) => readTable(join(positionals[0], `${name}.tsv`)));

/** Runs in the page, on a newly loaded model. The aspects' time includes fetching their model from loopback. */
async function measure({ model, texts, aspects }) {
  const { load } = await import('/pkg/index.js');
  const ai = await load({ model, threads: 1, cache: false });
  let longestGap = 0;
  async function seconds(call) {
    const start = performance.now();
    let last = start;
    await call(() => {
      longestGap = Math.max(longestGap, performance.now() - last);
      last = performance.now();
    });
    return (performance.now() - start) / 1000;
  }
  const times = [
    await seconds((onProgress) => ai.aspectsBatch(texts, { aspects, onProgress })),
    await seconds((onProgress) => ai.themes(texts, { onProgress })),
  ];
  const { memoryBytes } = await ai.metrics();

  // Stop has worked once the engine answers again, with nothing left in its queue.
  const stop = new AbortController();
  let stoppedAt = 0;
  function onProgress() {
    stoppedAt = performance.now();
    stop.abort();
  }
  await ai.themes(texts, { signal: stop.signal, onProgress }).catch(() => undefined);
  if ((await ai.metrics()).queued > 0) throw new Error('The stopped call is still in the queue.');
  const stopMs = performance.now() - stoppedAt;
  await ai.dispose();
  return [...times, times[0] + times[1], longestGap / 1000, stopMs, memoryBytes / 1e6];
}

const [server, browser] = await Promise.all([serve(), launch()]);
try {
  const page = await browser.newPage();
  await page.goto(server.url);
  const table = [];
  for (const count of flags.rows.split(',').map(Number)) {
    const texts = fixedSample(reviews, count).map(({ text }) => text);
    await warnIfBusy();
    const figures = await page.evaluate(measure, { model: MINI, texts, aspects });
    table.push([texts.length, texts.join('').length / texts.length, ...figures].map(figure));
    progress(table.at(-1).join(', '));
  }
  const header = ['reviews', 'characters each', 'aspects, s', 'themes, s', 'both, s', 'longest wait for progress, s', 'Stop, ms', 'memory, MB'];
  printTable(`Aspects and themes in Chromium ${browser.version()}, on one thread`, header, table);
} finally {
  await Promise.all([browser.close(), server.close()]);
}
