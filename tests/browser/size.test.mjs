// Models of full size, and the memory that they take.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchProfile } from './support/chromium.mjs';
import { host, manifestOf, visit } from './support/page.mjs';
/* global emochat */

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
