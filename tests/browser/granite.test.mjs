// The recommended presets, on their real weights and with what we trained for them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serverFor } from '../server/support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { host, visit } from './support/page.mjs';
/* global emochat */

const MODEL = 'granite-4.0-350m';
const SHOP = 'You answer for Rowan Cycles. A puncture repair costs 12 euros. We are open from 9:00 to 18:00.';
const THREE = ['positive', 'neutral', 'negative'];
const TEXTS = ['What is your return policy?', 'Got my order today 😡', '味道不错，下次还来', 'It was fine, I suppose, if slow'];
const CALLS = [
  ['这个APP体验太差了', {}],
  ['这个APP体验太差了', { adapter: false }],
  ['How much is a puncture repair?', { system: SHOP }],
  ['Mi pedido llegó roto', { temperature: 0.7, seed: 3 }],
];

test('Granite replies in Chromium as it does natively, with its adapter and without', { timeout: 300_000 }, async (t) => {
  const [site, context] = [await host(t, { isolated: true }), await launchProfile()];
  const page = await visit(t, context, site.url);
  t.after(() => context.close());
  const replies = await page.evaluate(
    async ([model, calls]) => {
      const ai = await emochat.load({ model, cache: false });
      const results = await Promise.all(calls.map(([text, options]) => ai.chat(text, { ...options, maxTokens: 24 })));
      await ai.dispose();
      return results.map(({ reply }) => reply);
    },
    [`/models/${MODEL}`, CALLS],
  );
  t.diagnostic(replies.join(' | '));
  assert.match(replies[0], /^(\p{sc=Han}|APP|\P{L})+$/u);
  assert.notEqual(replies[0], replies[1]);
  assert.match(replies[2], /\b12 euros/);

  const server = await serverFor(t, MODEL);
  for (const [index, [text, options]] of CALLS.entries()) {
    assert.equal((await server.post('/chat', { text, ...options, max_tokens: 24 })).reply, replies[index]);
  }
});

for (const model of [MODEL, 'emo-small']) {
  test(`${model} gives three labels in Chromium, with the native scores`, { timeout: 300_000 }, async (t) => {
    const [site, context] = [await host(t, { isolated: true }), await launchProfile()];
    const page = await visit(t, context, site.url);
    t.after(() => context.close());
    const emotions = await page.evaluate(
      async ([model, texts, labels]) => {
        const ai = await emochat.load({ model, cache: false, only: 'emo' });
        return ai.emoBatch(texts, { labels }).finally(() => ai.dispose());
      },
      [`/models/${model}`, TEXTS, THREE],
    );
    assert.deepEqual(emotions.slice(0, 3).map(({ label }) => label), ['neutral', 'negative', 'positive']);
    const server = await serverFor(t, model);
    for (const [index, text] of TEXTS.entries()) {
      assert.deepEqual((await server.post('/emo', { text, labels: THREE })).scores, emotions[index].scores);
    }
  });
}
