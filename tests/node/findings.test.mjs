// Aspects and themes under Node, where the model is a path and nothing is cached.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { load } from 'emochat';
import { MODELS } from '../browser/support/server.mjs';
import { CHINESE_REVIEWS } from '../takeaway.mjs';

test("aspects and themes have the labels of the engine's language", { timeout: 120_000 }, async (t) => {
  const ai = await load({ model: join(MODELS, 'emo-mini'), language: 'zh' });
  t.after(ai.dispose);
  const [{ aspect, label, quote }] = await ai.aspects('服务太差了', { aspects: ['服务'] });
  assert.deepEqual([aspect, label, quote], ['服务', '负面', '服务太差了']);
  assert.deepEqual((await ai.themes(CHINESE_REVIEWS))[0].labels, { 正面: 0, 中性: 0, 负面: 1 });
  await assert.rejects(ai.themes([CHINESE_REVIEWS[0], null]), { code: 'invalid_input', message: /texts\[1\]/ });
});
