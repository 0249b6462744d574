// Getting a model from a host that misbehaves.
/* global emochat, failure, answers */
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { loadThroughOutage } from './outage-support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { folderOf, ggufOf, host, TINY, tryLoad, until, visit } from './support/page.mjs';

const GGUF = ggufOf('tiny');
/** The same size, and valid, under another name. */
const NEXT = Buffer.from(GGUF.toString('latin1').replace('tiny', 'next'), 'latin1');
/** Makes the worker's waits for a retry or a stall short. */
const HURRY = 'const wait = setTimeout; globalThis.setTimeout = (act, ms) => wait(act, ms < 30_000 ? 50 : ms / 15)';
const LFS_POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5275328\n';

const KINDS = {
  'a packed folder': {
    model: '/m',
    body: /^\/m\/.*-001\.bin$/,
    any: /^\/m\//,
    publish: (gguf) => folderOf('/m', gguf),
  },
  'a single GGUF': {
    model: '/m.gguf',
    body: /^\/m\.gguf$/,
    any: /^\/m\.gguf$/,
    publish: (gguf) => ({ '/m.gguf': gguf }),
  },
};

let context;
let expected;
let outages;
before(async () => {
  context = await launchProfile();
  // These wait in real time, so they do it beside the other tests, and are judged last.
  outages = Promise.allSettled(
    Object.values(KINDS).flatMap(({ model, publish }) =>
      [5, 40].map((seconds) => loadThroughOutage(context, model, publish(GGUF), seconds)),
    ),
  );
});
after(() => context.close());

async function setUp(t, { publish, body }) {
  const headers = { etag: '"first"' };
  const server = await host(t, { files: publish(GGUF), headers });
  server.fault(/worker\.js$/, { prelude: HURRY });
  const page = await visit(t, context, server.url);
  expected ??= (await tryLoad(page, { model: TINY, cache: false })).answers;
  const replace = () => {
    for (const path of Object.keys(publish(GGUF))) delete server.files[path];
    Object.assign(server.files, publish(NEXT));
    headers.etag = '"second"';
  };
  const gets = () => server.requests.filter((each) => each.method === 'GET' && body.test(each.path));
  return { server, page, replace, gets };
}

function assertWorks(result) {
  assert.equal(result.message, undefined);
  assert.equal(Object.keys(result.answers.scores).length, 3);
  assert.deepEqual(result.answers, expected);
}

const listModels = (page) => page.evaluate(() => emochat.listModels());

for (const [name, kind] of Object.entries(KINDS)) {
  const { model, body } = kind;

  describe(name, { timeout: 120_000 }, () => {
    test('reports progress in bytes, and loads from the cache the second time', async (t) => {
      const { page, gets } = await setUp(t, kind);
      const cold = await tryLoad(page, { model });
      assertWorks(cold);
      assert.deepEqual([cold.info.cached, cold.info.cacheReason, cold.warnings], [false, undefined, []]);
      assert.match(cold.progress.map((each) => each.phase).join(' '), /^(download )+(load ?)+$/);
      for (const phase of ['download', 'load']) {
        const steps = cold.progress.filter((each) => each.phase === phase);
        assert.ok(
          steps.every((each, index) => each.total === GGUF.length && each.loaded > (steps[index - 1]?.loaded ?? -1)),
        );
        assert.equal(steps.at(-1).loaded, GGUF.length);
      }

      const warm = await tryLoad(page, { model });
      assertWorks(warm);
      assert.equal(warm.info.cached, true);
      assert.ok(warm.progress.every((each) => each.phase === 'load'));
      assert.equal(gets().length, 1);
      assert.ok(warm.info.memoryBytes <= cold.info.memoryBytes + (2 << 20));
    });

    for (const [what, fault] of Object.entries({ 'is cut': { cutAt: 0.4 }, stalls: { stallAt: 0.4 } })) {
      test(`resumes where the link ${what}`, async (t) => {
        const { server, page, gets } = await setUp(t, kind);
        server.fault(body, { ...fault, times: 1 });
        assertWorks(await tryLoad(page, { model }));
        const [first, second] = gets();
        const resumedAt = Number(/\d+/.exec(second.headers.range));
        assert.ok(resumedAt > 0 && resumedAt <= first.sent, second.headers.range);
      });
    }

    test('resumes at the next load after the host went away', async (t) => {
      const { server, page, gets } = await setUp(t, kind);
      let mend;
      server.fault(body, { cutAt: 0.4, times: 1, before: () => void (mend = server.fault(body, { status: 503 })) });
      const failed = await tryLoad(page, { model });
      assert.equal(failed.code, 'download_failed');
      assert.match(failed.message, /503/);
      assert.deepEqual(
        (await listModels(page)).map((each) => each.complete),
        [false],
      );
      mend();
      assertWorks(await tryLoad(page, { model }));
      assert.match(gets().at(-1).headers.range, /^bytes=[1-9]/);
    });

    test('copes with a host that ignores Range', async (t) => {
      const { server, page, gets } = await setUp(t, kind);
      server.fault(body, { ignoreRange: true });
      server.fault(body, { cutAt: 0.4, times: 1 });
      assertWorks(await tryLoad(page, { model }));
      assert.equal(gets().length, 2);
    });

    test('copes with a host whose ranges cannot be decoded', async (t) => {
      const { server, page } = await setUp(t, kind);
      server.fault(body, { spoilRange: true });
      server.fault(body, { cutAt: 0.4, times: 1 });
      assertWorks(await tryLoad(page, { model }));
    });

    test('copes with gzip and no length', async (t) => {
      const { server, page } = await setUp(t, kind);
      server.fault(kind.any, { gzip: true });
      const result = await tryLoad(page, { model });
      assertWorks(result);
      assert.deepEqual(result.progress.at(-1), { phase: 'load', loaded: GGUF.length, total: GGUF.length });
      assert.equal((await tryLoad(page, { model })).info.cached, true);
    });

    test('starts again when the model changes meanwhile', async (t) => {
      const { server, page, replace } = await setUp(t, kind);
      server.fault(body, {
        cutAt: 0.4,
        times: 1,
        before: () => void server.fault(body, { times: 1, before: replace }),
      });
      const result = await tryLoad(page, { model });
      assertWorks(result);
      assert.equal(result.info.model, 'next');
      assert.deepEqual(
        (await listModels(page)).map((each) => each.bytes),
        [NEXT.length],
      );
    });

    test('keeps the old model until the new one is whole', async (t) => {
      const { server, page, replace } = await setUp(t, kind);
      await tryLoad(page, { model });
      replace();
      // Parts that are the same in both are not fetched again, so spoil the one that differs.
      const mend = server.fault(/-000\.bin$|\.gguf$/, { cutAt: 0.4, ignoreRange: true });
      assert.equal((await tryLoad(page, { model })).code, 'download_failed');
      mend();

      const reconnect = server.fault(kind.any, { status: 503 });
      const old = await tryLoad(page, { model });
      assert.deepEqual([old.info.model, old.info.cached, old.warnings[0].code], ['tiny', true, 'update_check_failed']);
      reconnect();
      assert.equal((await tryLoad(page, { model })).info.model, 'next');
      assert.deepEqual(
        (await listModels(page)).map((each) => [each.bytes, each.complete]),
        [[NEXT.length, true]],
      );
    });

    test('says that the cached model is outdated, and starts it when told not to update', async (t) => {
      const { server, page, replace } = await setUp(t, kind);
      assertWorks(await tryLoad(page, { model, update: false }));
      replace();
      const size = await page.evaluate((model) => emochat.modelSize(model), model);
      assert.deepEqual(size, { bytes: NEXT.length, cached: false, outdated: true });

      server.requests.length = 0;
      const { info } = await tryLoad(page, { model, update: false });
      assert.deepEqual([info.model, info.cached], ['tiny', true]);
      assert.ok(!server.requests.some(({ path }) => kind.any.test(path)));
      assert.equal((await tryLoad(page, { model, update: 'no' })).code, 'invalid_option');
    });

    test('repairs a byte flipped in the cache', async (t) => {
      const { page, gets } = await setUp(t, kind);
      await tryLoad(page, { model });
      await page.evaluate(async () => {
        const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
        const [folder] = await Array.fromAsync(models.values());
        for (const handle of await Array.fromAsync(folder.values())) {
          const bytes = new Uint8Array(await (await handle.getFile()).arrayBuffer());
          if (bytes.length < 1_200_000) continue;
          bytes[1_100_000] ^= 1;
          await new Blob([bytes]).stream().pipeTo(await handle.createWritable());
        }
      });
      const repaired = await tryLoad(page, { model });
      assertWorks(repaired);
      assert.deepEqual([repaired.info.cached, gets().length], [false, 2]);
      assert.equal((await tryLoad(page, { model })).info.cached, true);
    });

    test('is downloaded by one tab while another waits', async (t) => {
      const { server, page, gets } = await setUp(t, kind);
      const other = await visit(t, context, server.url);
      let release;
      server.fault(body, { before: () => new Promise((resolve) => (release = resolve)), times: 1 });
      const loads = [tryLoad(page, { model })];
      await until(t, () => release);
      loads.push(tryLoad(other, { model }));
      await until(t, () =>
        other.evaluate(async () =>
          (await navigator.locks.query()).pending.some((each) => each.name.includes(':model:')),
        ),
      );
      release();
      const [first, second] = await Promise.all(loads);
      [first, second].forEach(assertWorks);
      assert.deepEqual([second.progress[0].phase, second.info.cached, gets().length], ['wait', true, 1]);
    });

    test('names an HTML page or an LFS pointer, and stores nothing of it', async (t) => {
      const { server, page } = await setUp(t, kind);
      for (const [content, words] of [
        ['<!DOCTYPE html><title>Home</title>', /HTML page/],
        [LFS_POINTER, /Git LFS pointer/],
      ]) {
        for (const where of new Set([kind.any.source, body.source])) {
          const mend = server.fault(new RegExp(where), { status: 200, body: content });
          const { code, message } = await tryLoad(page, { model });
          assert.equal(code, 'invalid_model');
          assert.match(message, words);
          assert.ok(message.includes(server.url + model), message);
          assert.deepEqual(await listModels(page), []);
          mend();
        }
      }
      assertWorks(await tryLoad(page, { model }));
    });

    test('can be aborted while downloading', async (t) => {
      const { server, page } = await setUp(t, kind);
      server.fault(body, { stallAt: 0.4, times: 1 });
      const aborted = await page.evaluate((model) => {
        const controller = new AbortController();
        const onProgress = ({ loaded }) => loaded > 0 && controller.abort(new RangeError('enough'));
        return failure(emochat.load({ model, signal: controller.signal, onProgress }));
      }, model);
      assert.deepEqual(aborted, { code: 'RangeError', message: 'enough' });
      await until(t, () => page.workers().length === 0);
      assertWorks(await tryLoad(page, { model }));
    });

    test('can be measured, listed and deleted', async (t) => {
      const { server, page, gets } = await setUp(t, kind);
      const size = () => page.evaluate((model) => emochat.modelSize(model), model);
      assert.deepEqual([await size(), gets().length], [{ bytes: GGUF.length, cached: false }, 0]);
      await tryLoad(page, { model });
      assert.deepEqual(await size(), { bytes: GGUF.length, cached: true });
      const [{ id, bytes, complete }] = await listModels(page);
      assert.deepEqual([id.startsWith(server.url + model), bytes, complete], [true, GGUF.length, true]);
      await page.evaluate((id) => emochat.deleteModel(id).then(() => emochat.deleteModel(id)), id);
      assert.deepEqual([await listModels(page), (await size()).cached], [[], false]);
    });

    test('names the URL and the status when it is missing', async (t) => {
      const { server, page } = await setUp(t, kind);
      server.fault(kind.any, { status: 404 });
      const { code, message } = await tryLoad(page, { model });
      assert.equal(code, 'download_failed');
      assert.ok(message.includes(server.url + model) && message.includes('404'), message);
    });
  });
}

describe('other cases', { timeout: 120_000 }, () => {
  const [folder, single] = Object.values(KINDS);

  test('a byte flipped on the wire is fetched again, and never stored', async (t) => {
    const { server, page, gets } = await setUp(t, folder);
    const mend = server.fault(folder.body, { flip: true });
    const failed = await tryLoad(page, { model: '/m' });
    assert.equal(failed.code, 'download_failed');
    assert.match(failed.message, /-001\.bin does not match .* SHA-256/);
    mend();
    server.fault(folder.body, { flip: true, times: 1 });
    const earlier = gets().length;
    assertWorks(await tryLoad(page, { model: '/m/manifest.json' }));
    assert.equal(gets().length - earlier, 2);
  });

  test('a host that has never answered is given up on sooner than one that has', async (t) => {
    const { server, page } = await setUp(t, folder);
    const withoutCors = await host(t, { files: folder.publish(GGUF) });
    const { code, message } = await tryLoad(page, { model: `${withoutCors.url}/m` });
    assert.deepEqual([code, /CORS/.test(message), withoutCors.requests.length], ['download_failed', true, 6]);
    server.fault(/manifest\.json$/, { status: 503, times: 20 });
    assertWorks(await tryLoad(page, { model: '/m' }));
  });

  test('parts are fetched in parallel', async (t) => {
    const { server, page } = await setUp(t, folder);
    server.fault(/-000\.bin$/, {
      before: () => until(t, () => server.requests.some((each) => /^\/m\/.*-002/.test(each.path))),
    });
    assertWorks(await tryLoad(page, { model: '/m/' }));
  });

  test('a GGUF with nothing to resume by is never stitched from two responses', async (t) => {
    const server = await host(t, { files: single.publish(GGUF) });
    const replace = () => void (server.files['/m.gguf'] = NEXT);
    server.fault(single.body, {
      cutAt: 0.4,
      times: 1,
      before: () => void server.fault(single.body, { times: 1, before: replace }),
    });
    assert.equal((await tryLoad(await visit(t, context, server.url), { model: '/m.gguf' })).info.model, 'next');
  });

  test('a GGUF that is cut short on its host is refused and not stored', async (t) => {
    const { server, page } = await setUp(t, single);
    server.files['/m.gguf'] = GGUF.subarray(0, -1000);
    const { code, message } = await tryLoad(page, { model: '/m.gguf' });
    assert.deepEqual([code, message.includes('/m.gguf'), await listModels(page)], ['invalid_model', true, []]);
  });

  test('a model too large for wasm is refused before its body is read', async (t) => {
    const { server, page } = await setUp(t, single);
    const parts = Array.from({ length: 300 }, (_, index) => ({
      name: `${index}.bin`,
      size: 16 << 20,
      sha256: '0'.repeat(64),
    }));
    server.files['/huge/manifest.json'] = JSON.stringify({ format: 'emochat-pack', version: 1, name: 'huge', parts });
    assert.equal((await tryLoad(page, { model: '/huge' })).code, 'model_too_large');
    assert.ok(!server.requests.some((each) => /^\/huge\/.*bin$/.test(each.path)));
    server.fault(single.body, { status: 200, body: GGUF, headers: { 'content-length': 5e9 } });
    assert.equal((await tryLoad(page, { model: '/m.gguf' })).code, 'model_too_large');
  });

  test('a model too large for the device is refused before any part is fetched', async (t) => {
    const parts = Array.from({ length: 64 }, (_, index) => ({ name: `${index}.bin`, size: 16 << 20, sha256: '0'.repeat(64) }));
    const files = { '/large/manifest.json': JSON.stringify({ format: 'emochat-pack', version: 1, name: 'large', parts }) };
    for (const [gibibytes, measured] of [[2, 'model_too_large'], [4, 'no failure']]) {
      const server = await host(t, { files });
      server.fault(/worker\.js$/, { prelude: `Object.defineProperty(navigator, 'deviceMemory', { value: ${gibibytes} })` });
      const page = await visit(t, context, server.url);
      assert.equal((await page.evaluate(() => failure(emochat.modelSize('/large')))).code, measured);
      if (gibibytes === 2) assert.match((await tryLoad(page, { model: '/large' })).message, /room for 819 MiB/);
      assert.ok(!server.requests.some((each) => each.path.endsWith('.bin')));
    }
  });

  test('a part name cannot leave its folder', async (t) => {
    const { server, page } = await setUp(t, folder);
    server.files['/m/manifest.json'] = server.files['/m/manifest.json'].replace('"model-', '"../model-');
    assert.equal((await tryLoad(page, { model: '/m' })).code, 'invalid_model');
    assert.ok(!server.requests.some((each) => each.path.startsWith('/model-')));
  });

  test('a preset comes from its repository on the hub, on another origin and through a redirect', async (t) => {
    const { page } = await setUp(t, single);
    const hub = await host(t, {
      cors: true,
      files: { '/cdn/blob': GGUF },
      headers: { 'last-modified': new Date(0).toUTCString() },
    });
    hub.fault(/\/resolve\/main\//, { status: 302, headers: { location: '/cdn/blob' } });
    hub.fault(/blob$/, { cutAt: 0.4, times: 1 });
    assertWorks(await tryLoad(page, { hub: hub.url, model: 'smollm2-360m' }));
    assert.equal((await tryLoad(page, { hub: `${hub.url}/`, model: 'smollm2-360m' })).info.cached, true);
    await page.evaluate((hub) => emochat.modelSize(undefined, { hub, language: 'zh' }), hub.url);
    assert.deepEqual(
      [...new Set(hub.requests.map((each) => each.path))].filter((path) => !path.includes('/raw/')),
      [
        '/HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/resolve/main/smollm2-360m-instruct-q8_0.gguf',
        '/cdn/blob',
        '/Qwen/Qwen2.5-0.5B-Instruct-GGUF/resolve/main/qwen2.5-0.5b-instruct-q8_0.gguf',
      ],
    );
    assert.ok(!hub.requests.some((each) => each.method === 'OPTIONS'));
    assert.match((await tryLoad(page, { hub: hub.url, model: 'smollm2-360' })).message, /preset/);
  });

  test('a File loads, and is not copied', async (t) => {
    const { page } = await setUp(t, single);
    const result = await page.evaluate(async () => {
      const ai = await emochat.load({ model: new File([await (await fetch('/m.gguf')).blob()], 'm.gguf') });
      const wrong = await failure(
        emochat.load({ model: new File(['not a model at all, but long enough'], 'notes.txt') }),
      );
      return { answers: await answers(ai), wrong };
    });
    assertWorks(result);
    assert.deepEqual(
      [result.wrong.code, result.wrong.message.includes('notes.txt'), await listModels(page)],
      ['invalid_model', true, []],
    );
  });
});

test('outages of 5 and 40 seconds are ridden out with back-off, and no byte comes twice', { timeout: 120_000 }, async (t) => {
  await setUp(t, KINDS['a single GGUF']);
  for (const { value, reason } of await outages) {
    assert.ifError(reason);
    const { seconds, result, sentBytes, refusals } = value;
    assertWorks(result);
    assert.equal(sentBytes, GGUF.length);
    assert.ok(refusals >= 3 && refusals <= 5 + seconds / 4, `${refusals} tries of one file in ${seconds} s`);
  }
});
