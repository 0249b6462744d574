// The main job, on the real SmolLM2-135M-Instruct.
/* global emochat, failure */
import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { CASES_MODEL, checkCases, lasting } from '../cases.mjs';
import { launchProfile } from './support/chromium.mjs';
import { camelCase, native, snakeCase } from './support/native.mjs';
import { host, manifestOf, REAL, visit } from './support/page.mjs';

const GREEDY = { temperature: 0, maxTokens: 16 };

test('the real model', { timeout: 900_000 }, async (t) => {
  const server = await host(t, { isolated: true });
  const context = await launchProfile();
  const page = await visit(t, context, server.url);
  const scratch = await mkdtemp(join(tmpdir(), 'emochat-'));
  t.after(() => Promise.all([context.close(), rm(scratch, { recursive: true })]));
  const call = (name, ...given) => page.evaluate(([name, given]) => ai[name](...given), [name, given]);
  const load = (options) =>
    page.evaluate(
      async (options) => {
        await globalThis.ai?.dispose();
        globalThis.ai = await emochat.load(options);
      },
      { model: REAL, ...options },
    );

  await t.test('emo answers before the last layers arrive, and goes on if they never do', async (t) => {
    const lastPart = new RegExp(manifestOf('smollm2-135m').parts.at(-1).name);
    const mend = server.fault(lastPart, { status: 404 });
    t.after(mend);
    await load({ until: 'emo' });
    assert.equal((await page.evaluate(() => failure(ai.ready))).code, 'download_failed');
    const early = await call('emo', 'The battery died after two days');
    assert.deepEqual([early.label, early.source], ['negative', 'model']);
    assert.equal((await page.evaluate(() => failure(ai.chat('Hi')))).code, 'download_failed');

    mend();
    server.requests.length = 0;
    assert.match((await call('chat', 'What is the capital of France?', GREEDY)).reply, /Paris/);
    assert.ok(server.requests.filter((each) => each.path.endsWith('.bin')).every((each) => lastPart.test(each.path)));
    assert.deepEqual((await call('emo', 'The battery died after two days')).scores, early.scores);
  });

  await load();

  await t.test('the table of cases', async (t) => {
    assert.equal(`/models/${CASES_MODEL}`, REAL);
    await checkCases(t, async (name, input, options) => {
      const ask = ([name, input, options]) =>
        ai[name](input, options).catch(({ code, message }) => ({ error: { code, message } }));
      return snakeCase(await page.evaluate(ask, [name, input, camelCase(options)]));
    });
  });

  await t.test('the page runs no wasm, and goes on running while the model works', async () => {
    const { ticks, pieces } = await page.evaluate(async () => {
      let ticks = 0;
      const timer = setInterval(() => ticks++);
      const pieces = [];
      await ai.chat('Tell me a story.', { temperature: 0, maxTokens: 24, onText: () => pieces.push(ticks) });
      clearInterval(timer);
      return { ticks, pieces };
    });
    assert.ok(ticks > 0 && new Set(pieces).size > 2, String(pieces));
    assert.deepEqual(
      await page.evaluate(() => performance.getEntriesByType('resource').filter((each) => each.name.endsWith('.wasm'))),
      [],
    );
  });

  await t.test('emo gets in during a reply, and both() gives the label first', async () => {
    const order = await page.evaluate(async () => {
      const order = [];
      let label;
      const onText = () => (label ??= ai.emo('Lovely').then(() => order.push('emo')));
      await ai.chat('Tell me a long story.', { temperature: 0, maxTokens: 40, onText }).then(() => order.push('chat'));
      await ai.both('I love it', {
        maxTokens: 1,
        temperature: 0,
        onEmotion: ({ label }) => order.push(label),
        onText: () => order.push('text'),
      });
      return order;
    });
    assert.deepEqual(order, ['emo', 'chat', 'positive', 'text']);
  });

  await t.test('a stream has whole characters, wherever the limit falls', async () => {
    const streams = await page.evaluate(async () => {
      const text = '谢谢🎉😀谢谢🎉😀';
      const history = [1, 2].flatMap(() => [
        { role: 'user', content: text },
        { role: 'assistant', content: text },
      ]);
      const read = async (maxTokens) => {
        const stream = ai.stream(text, { temperature: 0, maxTokens, history });
        const pieces = [];
        for (let next = await stream.next(); ; next = await stream.next()) {
          if (next.done) return { pieces, ...next.value };
          pieces.push(next.value);
        }
      };
      return Promise.all([4, 5, 7, 8, 16].map(read));
    });
    for (const { pieces, reply, source } of streams) {
      assert.deepEqual([pieces.join(''), source], [reply, 'model']);
      assert.ok(
        pieces.every((piece) => piece !== '' && piece.isWellFormed() && !piece.includes('\ufffd')),
        reply,
      );
    }
    const longest = streams.at(-1);
    assert.match(longest.reply, /\p{Script=Han}.*\p{Extended_Pictographic}/u);
    assert.ok(longest.pieces.length < longest.usage.completionTokens, 'characters were split over tokens');
  });

  await t.test('a classifier is learned, exported, and read here and natively', async () => {
    const foods = ['pizza', 'soup', 'noodles', 'steak', 'salad', 'curry', 'bread', 'cake'].map((food) => ({
      text: `We ate ${food} for dinner`,
      label: 'food',
    }));
    const games = ['tennis', 'football', 'hockey', 'golf', 'rugby', 'cricket', 'baseball', 'squash'].map((game) => ({
      text: `They won the ${game} match`,
      label: 'sport',
    }));
    const text = 'We ate rice for lunch';
    const result = await page.evaluate(
      async ([examples, text]) => {
        const progress = [];
        const learned = await ai.learn(examples, { onProgress: (each) => progress.push(each) });
        const back = await ai.classifier(learned.export());
        const tiny = await emochat.load({ model: '/models/tiny' });
        const elsewhere = await failure(tiny.classifier(learned.export()));
        await tiny.dispose();
        return {
          progress,
          elsewhere,
          file: learned.export(),
          facts: [learned, back].map(({ labels, accuracy }) => ({ labels, accuracy })),
          one: await learned.classify(text),
          batch: await back.classifyBatch([text, 'They lost the volleyball match']),
          damaged: await failure(ai.classifier(learned.export().slice(0, 200))),
        };
      },
      [[...foods, ...games], text],
    );
    assert.deepEqual(result.facts[1], result.facts[0]);
    assert.deepEqual([result.facts[0].labels, result.facts[0].accuracy > 0.8], [['food', 'sport'], true]);
    assert.equal(result.progress.at(-1).done, result.progress.at(-1).total);
    assert.deepEqual(
      [result.batch.map((each) => each.label), result.batch[0].scores],
      [['food', 'sport'], result.one.scores],
    );
    assert.deepEqual([result.elsewhere.code, result.damaged.code], ['classifier_mismatch', 'invalid_classifier']);
    await writeFile(join(scratch, 'classifier.json'), result.file);
    assert.deepEqual(
      (await native('emo', text, '--classifier', join(scratch, 'classifier.json'))).scores,
      result.one.scores,
    );
  });

  await t.test('a conversation moves to the native build and back', async () => {
    const turns = ['My name is Mia.', 'I live in Oslo.', 'What is my name?'];
    const { first, replies } = await page.evaluate(
      async ([turns, options]) => {
        const session = await ai.session();
        const replies = [await session.chat(turns[0], options)];
        const first = await session.export();
        for (const turn of turns.slice(1)) replies.push(await session.chat(turn, options));
        return { first, replies };
      },
      [turns, GREEDY],
    );
    assert.ok(replies[2].usage.cachedTokens >= replies[1].usage.promptTokens);

    const file = join(scratch, 'session.json');
    await writeFile(file, first);
    assert.equal(
      (await native('chat', turns[1], '--session', file, '--temperature', '0', '--max-tokens', '16')).reply,
      replies[1].reply,
    );
    const goOn = async ([from, turn, options]) => (await ai.session({ from })).chat(turn, options);
    assert.deepEqual(
      lasting(await page.evaluate(goOn, [await readFile(file, 'utf8'), turns[2], GREEDY])),
      lasting(replies[2]),
    );
  });

  for (const [language, text, label] of [
    ['en', 'The battery died after two days', 'negative'],
    ['zh', '太好吃了，非常满意！', '正面'],
  ]) {
    await t.test(`native and browser agree in ${language}`, async () => {
      await load({ language });
      const same = async (result, ...words) =>
        assert.deepEqual(lasting(snakeCase(result)), lasting(await native(...words, '--language', language)));
      const emotion = await call('emo', text);
      assert.equal(emotion.label, label);
      await same(emotion, 'emo', text);
      await same(await call('chat', text, GREEDY), 'chat', text, '--temperature', '0', '--max-tokens', '16');
      await same(
        await call('chat', text, { seed: 11, maxTokens: 16 }),
        'chat',
        text,
        '--seed',
        '11',
        '--max-tokens',
        '16',
      );
    });
  }
});
