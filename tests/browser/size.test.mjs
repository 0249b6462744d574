// What a page downloads, and the memory that models of full size take.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { watchedPage } from './app-support.mjs';
import { FIELD } from './elements-support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { host, manifestOf, MINI, TINY, tryLoad, visit } from './support/page.mjs';
import { ROOT } from './support/server.mjs';
/* global emochat */

/** For the scripts and the wasm together, each gzipped. */
const RUNTIME_BYTES = 710_000;
/** The risk detector is weights and not code, so it has a bound of its own. */
const DETECTOR_BYTES = 1_000_000;
/** For all that a page fetches: code gzipped, and weights as they are. */
const FIRST_LABEL_BYTES = 27e6;

const gzipped = (name) => gzipSync(readFileSync(join(ROOT, 'pkg', name)), { level: 9 }).length;

for (const simd of ['relaxed', 'simd128']) {
  test(`a page that only calls emo and chat fetches at most 710 kB: ${simd}`, async (t) => {
    const server = await host(t);
    const context = await launchProfile();
    const page = await visit(t, context, server.url);
    t.after(() => context.close());
    const { info } = await tryLoad(page, { model: TINY, simd: simd === 'simd128' ? simd : undefined });
    assert.equal(info.simd, simd);
    const paths = server.requests.map(({ path }) => path).filter((path) => path.startsWith('/pkg/'));
    const names = [...new Set(paths.map((path) => basename(path)))];
    assert.deepEqual(
      names.filter((name) => name.endsWith('.wasm')),
      [`${simd}.wasm`],
    );
    assert.deepEqual(
      names.filter((name) => name.endsWith('.data')),
      ['risk.data'],
    );
    assert.ok(readFileSync(join(ROOT, 'pkg/risk.data')).length <= DETECTOR_BYTES);
    const bytes = names.filter((name) => name !== 'risk.data').reduce((sum, name) => sum + gzipped(name), 0);
    t.diagnostic(`${bytes} bytes`);
    assert.ok(bytes <= RUNTIME_BYTES, `${names} are ${bytes} bytes`);
  });
}

test("a badge's first label on emo-mini needs no consent, at most 27 MB, and no file of chat's", async (t) => {
  const markup = `<!doctype html><link rel="icon" href="data:,"><script type="module" src="/pkg/elements.js"></script>
    ${FIELD}<emo-badge for="review" model="${MINI}/"></emo-badge>`;
  // An isolated page fetches the most: one build to ask for the size, and one with threads.
  const server = await host(t, { files: { '/': markup }, isolated: true });
  server.fault(/worker\.js$/, { prelude: "Object.defineProperty(navigator, 'hardwareConcurrency', { value: 4 })" });
  const page = await watchedPage(t, await launchProfile());
  await page.goto(server.url);
  await page.getByLabel('Review').fill('I love it, it is wonderful');
  assert.equal(await page.locator('.emo-mood b').textContent(), 'positive');

  const isPackages = ({ path }) => path.startsWith('/pkg/');
  const names = [...new Set(server.requests.filter(isPackages).map(({ path }) => basename(path)))].sort();
  assert.deepEqual(names, ['elements.js', 'emo-relaxed-threads.wasm', 'emo-relaxed.wasm', 'index.js', 'risk.data', 'worker.js']);
  const code = names.filter((name) => name !== 'risk.data').map(gzipped);
  const rest = server.requests.filter((request) => !isPackages(request) || request.path.endsWith('.data'));
  const bytes = [...code, ...rest.map(({ sent }) => sent)].reduce((sum, size) => sum + size);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes <= FIRST_LABEL_BYTES, `${bytes} bytes`);
});

for (const name of ['qwen-size', 'smollm2-360m-plain']) {
  test(`${name} runs in its weights plus 150 MB, cold and from the cache`, { timeout: 300_000 }, async (t) => {
    const server = await host(t, { isolated: true });
    const context = await launchProfile();
    const page = await visit(t, context, server.url);
    t.after(() => context.close());
    const fileBytes = manifestOf(name).parts.reduce((size, part) => size + part.size, 0);

    for (const cached of [false, true]) {
      const { info, emotion, reply, metrics } = await page.evaluate(async (model) => {
        const ai = await emochat.load({ model });
        const result = await ai.both('The battery died after two days', { temperature: 0, maxTokens: 4 });
        const metrics = await ai.metrics();
        await ai.dispose();
        return { ...result, info: ai.info, metrics };
      }, `/models/${name}`);
      assert.deepEqual([info.cached, emotion.source, reply.source], [cached, 'model', 'model']);
      if (name === 'smollm2-360m-plain') assert.equal(emotion.label, 'negative');
      t.diagnostic(`file ${fileBytes}, weights ${info.weightBytes}, wasm memory ${metrics.memoryBytes}`);
      assert.ok(info.weightBytes > 0.9 * fileBytes && metrics.memoryBytes > info.weightBytes);
      assert.ok(metrics.memoryBytes < Math.min(fileBytes, info.weightBytes) + 150e6);
    }
  });
}
