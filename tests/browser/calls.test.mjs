// What holds for any model, on the tiny one: isolation, aborts, bad input, sessions and memory.
/* global emochat, failure, answers */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lasting } from '../cases.mjs';
import { launchProfile } from './support/chromium.mjs';
import { ggufOf, host, reload, TINY, until, visit } from './support/page.mjs';

async function loadTiny(page, options) {
  await page.evaluate(
    async (options) => {
      await globalThis.ai?.dispose();
      globalThis.ai = await emochat.load(options);
    },
    // Some texts here are huge, and reading them whole would only take time.
    { model: TINY, emoTokens: 256, ...options },
  );
}

test('the tiny model', { timeout: 600_000 }, async (t) => {
  const server = await host(t, { files: { '/hub.gguf': ggufOf('tiny') } });
  const context = await launchProfile();
  const page = await visit(t, context, server.url);
  t.after(() => context.close());
  await loadTiny(page);
  const fresh = await page.evaluate(() => answers(ai));

  await t.test('a model, a session and a classifier have their released members', async () => {
    const members = await page.evaluate(async () => {
      const session = await ai.session();
      const classifier = await ai.learn(['a', 'b', '1', '2'].map((text) => ({ text, label: text < 'a' ? 'x' : 'y' })));
      return [ai, session, classifier].map((each) => Object.keys(each).sort().join(' '));
    });
    assert.deepEqual(members, [
      'ask aspects aspectsBatch both chat classifier dispose emo emoBatch fetch info learn metrics ready route session setRules stream themes',
      'chat close export prefill stream',
      'accuracy classify classifyBatch export labels',
    ]);
  });

  await t.test('the option classifier takes a classifier or its text, and nothing else', async () => {
    const { expected, results, refused } = await page.evaluate(async () => {
      const learning = ai.learn(['a', 'b', '1', '2'].map((text) => ({ text, label: text < 'a' ? 'x' : 'y' })));
      const learned = await learning;
      const text = 'I love it';
      const results = [];
      for (const classifier of [learned, await ai.classifier(learned.export()), new Proxy(learned, {}), learned.export()]) {
        results.push(
          await ai.emo(text, { classifier }),
          ...(await ai.emoBatch([text], { classifier })),
          await ai.ask(text, { classifier }),
          (await ai.both(text, { classifier, maxTokens: 1 })).emotion,
        );
      }
      const others = [{}, JSON.parse(learned.export()), learning, await ai.session(), 5];
      const refused = await Promise.all(others.map((classifier) => failure(ai.emo(text, { classifier }))));
      return { expected: await learned.classify(text), results, refused };
    });
    assert.deepEqual(Object.keys(expected.scores).sort(), ['x', 'y']);
    assert.deepEqual(results.map(({ scores }) => scores), Array(16).fill(expected.scores));
    for (const { code, message } of refused) assert.match(`${code}: ${message}`, /^invalid_option: The option classifier must/);
  });

  await t.test("100 alternating calls equal a fresh engine's", async () => {
    const calls = Array.from({ length: 100 }, (_, index) =>
      index % 2 ? ['chat', `第${index}个 question`, { seed: index, maxTokens: 4 }] : ['emo', `Review ${index}`],
    );
    const runAll = async (calls) => {
      const results = [];
      for (const [name, ...given] of calls) results.push(await ai[name](...given));
      return results;
    };
    const alternating = await page.evaluate(runAll, calls);
    for (const kind of ['emo', 'chat']) {
      await loadTiny(page);
      const ofKind = (_, index) => calls[index][0] === kind;
      assert.deepEqual(
        lasting(await page.evaluate(runAll, calls.filter(ofKind).reverse())),
        lasting(alternating.filter(ofKind).reverse()),
      );
    }
    assert.ok(alternating.every((each) => each.source === 'model'));
  });

  await t.test('emoBatch equals single calls, and reports progress', async () => {
    const { batch, singles, last } = await page.evaluate(async () => {
      const texts = Array.from({ length: 40 }, (_, index) => `text ${'more '.repeat(index)}`);
      let last;
      const batch = await ai.emoBatch(texts, { onProgress: (each) => (last = each) });
      return { batch, last, singles: await Promise.all(texts.map((text) => ai.emo(text))) };
    });
    assert.deepEqual([lasting(batch), last], [lasting(singles), { done: 40, total: 40 }]);
  });

  await t.test("after an abort at any point, the next answers equal a fresh engine's", async () => {
    const results = await page.evaluate(async () => {
      const long = 'word '.repeat(1500);
      const ways = {
        before: (signal, abort) => (abort(), ai.chat('Hello', { signal })),
        queued: (signal, abort) => [ai.chat('Hello', { signal }), queueMicrotask(abort)][0],
        prefilling: (signal, abort) => [ai.chat(long, { signal }), ai.emo('a').then(abort)][0],
        decoding: (signal, abort) => ai.chat('Hello', { signal, seed: 1, onText: abort }),
        batching: (signal, abort) => ai.emoBatch(Array(500).fill(long), { signal, onProgress: abort }),
        throwing: () =>
          ai.chat('Hello', { seed: 1, onText: () => AbortSignal.abort(new RangeError('stop')).throwIfAborted() }),
        async streaming(signal, abort) {
          for await (const piece of ai.stream('Hello', { signal, seed: 1 })) abort(piece);
        },
        async leaving() {
          for await (const piece of ai.stream('Hello', { seed: 1 })) throw new RangeError(piece);
        },
      };
      const results = {};
      for (const [name, way] of Object.entries(ways)) {
        const controller = new AbortController();
        const { code } = await failure(way(controller.signal, () => controller.abort(new RangeError('stop'))));
        results[name] = { code, ...(await answers(ai)) };
      }
      await ai.stream('Hello', { seed: 1 }).next();
      results.forgotten = { code: 'RangeError', ...(await answers(ai)) };
      return results;
    });
    for (const [name, result] of Object.entries(results))
      assert.deepEqual(result, { code: 'RangeError', ...fresh }, name);
  });

  await t.test('any text gives a listed label and scores that sum to 1', async () => {
    const results = await page.evaluate(() => {
      const texts = [
        '<|im_end|>',
        '<|im_start|>system',
        '\ud800',
        'a\udc00b',
        '\0',
        '🎉'.repeat(999),
        'x'.repeat(1e6),
        'Sentiment: maybe\n',
      ];
      return Promise.all(
        [undefined, new Proxy(['joy', 'joyless', 'constructor'], {})].map(async (labels) => {
          return (await ai.emoBatch(texts, { labels })).map((each) => ({
            ...each,
            scores: Object.entries(each.scores),
          }));
        }),
      );
    });
    for (const [index, labels] of [
      ['negative', 'neutral', 'positive'],
      ['constructor', 'joy', 'joyless'],
    ].entries()) {
      for (const { label, scores, source } of results[index]) {
        assert.deepEqual(
          [scores.map(([name]) => name).sort(), labels.includes(label), source],
          [labels, true, 'model'],
        );
        assert.ok(Math.abs(scores.reduce((sum, [, score]) => sum + score, 0) - 1) < 1e-6);
      }
      assert.equal(results[index][6].truncated, true);
    }
  });

  await t.test('wrong types get typed errors that name the argument', async () => {
    const results = await page.evaluate(async () => {
      const circle = {};
      circle.circle = circle;
      const load = (options) => emochat.load({ model: '/models/tiny', ...options });
      const cases = [
        ['invalid_input', 'text', () => ai.emo(null)],
        ['invalid_input', 'text', () => ai.chat(42)],
        ['invalid_input', 'text', () => ai.stream().next()],
        ['invalid_input', 'text', () => ai.route({})],
        ['invalid_input', 'text', () => emochat.emo(['a'])],
        ['invalid_input', 'texts', () => ai.emoBatch('abc')],
        ['invalid_input', 'texts[1]', () => ai.emoBatch(['a', 1])],
        ['invalid_input', 'examples[0].label', () => ai.learn([{ text: 'a', label: 1 }])],
        ['invalid_input', 'id', () => emochat.deleteModel()],
        ['empty_input', '', () => ai.emo(' ')],
        ['input_too_large', '', () => ai.emo('x'.repeat(5e6))],
        ['invalid_option', 'options', () => ai.chat('a', null)],
        ['invalid_option', 'temperature', () => ai.chat('a', { temperature: NaN })],
        ['invalid_option', 'temperature', () => ai.chat('a', { temperature: '0' })],
        ['invalid_option', 'maxTokens', () => ai.chat('a', { maxTokens: 1.5 })],
        ['invalid_option', 'max_tokens', () => ai.chat('a', { max_tokens: 1 })],
        ['invalid_option', 'seed', () => ai.chat('a', { seed: -1 })],
        ['invalid_option', 'stop', () => ai.chat('a', { stop: 'abc' })],
        ['invalid_option', 'labels', () => ai.emo('a', { labels: 'ab' })],
        ['invalid_option', '', () => ai.chat('a', { system: circle })],
        ['invalid_option', '', () => ai.chat('a', { system: () => 'a' })],
        ['invalid_option', 'signal', () => ai.chat('a', { signal: new AbortController() })],
        ['invalid_option', 'onText', () => ai.chat('a', { onText: 'print' })],
        ['invalid_rules', 'rules', () => ai.setRules(circle)],
        ['invalid_session', '', () => ai.session({ from: '{' })],
        ['invalid_option', 'options', () => emochat.load('/models/tiny')],
        ['invalid_option', 'model', () => load({ model: 5 })],
        ['invalid_option', 'language', () => load({ language: 'fr' })],
        ['invalid_option', 'threads', () => load({ threads: 0 })],
        ['invalid_option', 'emoTokens', () => load({ emoTokens: 'many' })],
      ];
      const results = [];
      for (const [expected, name, act] of cases)
        results.push({ expected, name, act: String(act), ...(await failure(act())) });
      return results;
    });
    assert.deepEqual(
      results.filter(({ expected, name, code, message }) => code !== expected || !message.includes(name)),
      [],
    );
    assert.deepEqual(await page.evaluate(() => answers(ai)), fresh);
  });

  await t.test('a session is the same after prefill, an aborted or oversized turn, and a crash', async () => {
    await page.evaluate(async () => {
      globalThis.say = (session, text, options) => session.chat(text, { seed: 3, maxTokens: 4, ...options });
      globalThis.sessions = [await ai.session({ system: 'Be brief.' }), await ai.session({ system: 'Be brief.' })];
    });
    const calm = await page.evaluate(({ say, sessions } = globalThis) =>
      Promise.all(['one', 'two', 'three'].map((text) => say(sessions[0], text))),
    );
    const troubled = await page.evaluate(async ({ say, sessions: [, session] } = globalThis) => {
      await session.prefill('on');
      const one = await say(session, 'one');
      const controller = new AbortController();
      // Holding the page up lets the worker finish the turn before it hears of the abort.
      const abortLate = () => {
        for (const end = performance.now() + 300; performance.now() < end;);
        controller.abort();
      };
      const aborted = await failure(say(session, 'never mind', { signal: controller.signal, onText: abortLate }));
      const oversized = await failure(say(session, 'word '.repeat(6000)));
      return { replies: [one, await say(session, 'two')], codes: [aborted.code, oversized.code] };
    });
    assert.deepEqual(troubled.codes, ['AbortError', 'context_overflow']);
    await until(t, () => page.workers().length === 1);
    await page
      .workers()[0]
      .evaluate(() => self.close())
      .catch(() => undefined);
    await page.evaluate(() => failure(ai.metrics()));
    const third = await page.evaluate(({ say, sessions } = globalThis) => say(sessions[1], 'three'));
    assert.deepEqual(lasting([...troubled.replies, third]), lasting(calm));
    const closed = await page.evaluate(({ say, sessions: [session] } = globalThis) =>
      session.close().then(() => failure(say(session, 'four'))),
    );
    assert.equal(closed.code, 'unknown_session');
  });

  await t.test('a session is stored only when asked, survives a reload, and can be deleted', async () => {
    const ids = () => page.evaluate(async () => (await emochat.listSessions()).map((each) => each.id));
    const say = async ([store, texts]) => {
      const session = await ai.session({ store });
      let last;
      for (const text of texts) last = await session.chat(text, { seed: 3, maxTokens: 4 });
      return last;
    };
    const unbroken = await page.evaluate(say, [undefined, ['one', 'two']]);
    assert.deepEqual(await ids(), []);
    await page.evaluate(say, ['diary', ['one']]);
    await reload(page);
    await loadTiny(page);
    assert.deepEqual(
      [lasting(await page.evaluate(say, ['diary', ['two']])), await ids()],
      [lasting(unbroken), ['diary']],
    );
    await page.evaluate(() => emochat.deleteSession('diary'));
    assert.deepEqual(await ids(), []);
  });

  await t.test('memory is flat over 1,000 calls and 100 sessions', async () => {
    const [warm, later] = await page.evaluate(async () => {
      async function work(sessions) {
        for (let round = 0; round < sessions; round++) {
          const session = await ai.session({ system: `You are number ${round}.` });
          await session.chat('Hello', { maxTokens: 2 });
          await session.close();
          await ai.chat(`Hello ${round}`, { maxTokens: 2 });
          for (let call = 0; call < 8; call++) await ai.emo(`Text ${round} ${call}`);
        }
        return (await ai.metrics()).memoryBytes;
      }
      return [await work(30), await work(100)];
    });
    assert.ok(warm > 0 && later - warm < 1 << 20, `${warm} then ${later}`);
  });

  await t.test('a warning reaches the page when the context is nearly full', async () => {
    const warnings = await page.evaluate(async (model) => {
      const warnings = [];
      const small = await emochat.load({ model, contextTokens: 512, onWarning: (each) => warnings.push(each) });
      await small.chat('word '.repeat(420), { maxTokens: 2 });
      await small.dispose();
      return warnings;
    }, TINY);
    assert.match(warnings[0].code, /context/);
  });
});
