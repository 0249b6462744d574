// Models that are named, or not named at all, and so come from the hub.
/* global emochat, failure */
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { load } from 'emochat';
import { launchProfile } from './support/chromium.mjs';
import { CONVERTED_GRANITE, GRANITE_FILE, hubWith } from './support/hub.mjs';
import { RELEASE, run } from './support/native.mjs';
import { ggufOf, host, tryLoad, visit } from './support/page.mjs';
import { scratch } from './support/project.mjs';
import { MODELS } from './support/server.mjs';

const TINY_GGUF = ggufOf('tiny');
/** A preset with nothing of ours, for which any model can stand in. */
const PLAIN = { model: 'smollm2-360m' };
const PLAIN_FILE = 'HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf';
const ROWS = ['Where is my parcel?', 'The box is late', 'I was charged twice', 'Send me an invoice'].map((text, row) => ({
  text,
  label: row < 2 ? 'delivery' : 'billing',
}));

let context;
before(async () => void (context = await launchProfile()));
after(() => context.close());

/** It also runs in the page, where `ai` is the module itself. */
async function answersOf(ai = emochat) {
  const emotions = await Promise.all(['What is your return policy?', '味道不错，下次还来'].map((text) => ai.emo(text)));
  const { reply } = await ai.chat('这个APP体验太差了', { maxTokens: 24 });
  return { scores: emotions.map(({ scores }) => scores), reply };
}

test('with no option, the model is Granite with our adapter and probes', { timeout: 600_000 }, async (t) => {
  const hub = await hubWith(t, GRANITE_FILE, await readFile(CONVERTED_GRANITE));
  const site = await host(t, { isolated: true, headers: { 'cache-control': 'max-age=3600' } });
  site.fault(/worker\.js$/, {
    prelude: `const get = fetch;
      globalThis.fetch = (url, options) => get(url.replace('https://huggingface.co', '${hub.url}'), options)`,
  });
  const page = await visit(t, context, site.url);

  const folder = await scratch(t);
  const env = { HF_ENDPOINT: hub.url, HF_HOME: join(folder, 'hub') };
  await run(join(RELEASE, 'emochat'), ['pack', GRANITE_FILE, '--out', join(folder, 'model')], { env });
  const packed = await load({ model: join(folder, 'model') });
  t.after(() => packed.dispose());
  const expected = await answersOf(packed);
  t.diagnostic(JSON.stringify(expected));
  assert.match(expected.reply, /^(\p{sc=Han}|APP|\P{L})+$/u);
  assert.notEqual((await packed.chat('这个APP体验太差了', { maxTokens: 24, adapter: false })).reply, expected.reply);

  await t.test('emo() and chat() load it once, and again after a failure', async () => {
    hub.requests.length = 0;
    hub.fault(/blob$/, { status: 403, times: 1 });
    assert.equal((await page.evaluate(() => failure(emochat.emo('a')))).code, 'download_failed');
    assert.deepEqual(await page.evaluate(answersOf), expected);
    assert.equal(hub.requests.filter(({ method, path }) => method === 'GET' && path === '/store/blob').length, 2);
  });

  await t.test('Node gives the same answers', async (t) => {
    const warnings = [];
    const ai = await load({ hub: hub.url, onWarning: (warning) => warnings.push(warning) });
    t.after(() => ai.dispose());
    assert.deepEqual([ai.info.model, warnings, await answersOf(ai)], ['granite-4.0-350m', [], expected]);
  });

  await t.test('it loads again offline, and its classifier names the folder that takes it', async (t) => {
    await Promise.all([hub.close(), site.close()]);
    const ai = await page.evaluateHandle(() => emochat.load({ model: 'granite-4.0-350m' }));
    assert.deepEqual(await page.evaluate(answersOf, ai), expected);
    const classifier = await ai.evaluate(async (ai, rows) => (await ai.learn(rows)).export(), ROWS);
    assert.equal((await packed.emo(ROWS[0].text, { classifier })).source, 'model');
    const other = await load({ model: join(MODELS, 'tiny') });
    t.after(() => other.dispose());
    await assert.rejects(other.emo('Hi', { classifier }), { message: new RegExp(`emochat pack ${GRANITE_FILE} --out`) });
  });
});

test('a preset is checked against the hash that the hub gives', { timeout: 120_000 }, async (t) => {
  async function setUp(t) {
    const [hub, site] = [await hubWith(t, PLAIN_FILE, TINY_GGUF), await host(t)];
    const page = await visit(t, context, site.url);
    return { hub, site, page, attempt: () => tryLoad(page, { ...PLAIN, hub: hub.url }) };
  }

  await t.test('a wrong file is refused and not kept, also when it came in two pieces', async (t) => {
    const { hub, site, page, attempt } = await setUp(t);
    hub.fault(/blob$/, { cutAt: 0.4, times: 1 });
    const mend = hub.fault(/blob$/, { flip: true });
    const { code, message } = await attempt();
    assert.deepEqual([code, /does not match the SHA-256/.test(message)], ['download_failed', true]);
    assert.deepEqual(await page.evaluate(() => emochat.listModels()), []);
    await assert.rejects(load({ ...PLAIN, hub: hub.url }), { code: 'download_failed', message: /SHA-256/ });

    mend();
    hub.fault(/blob$/, { cutAt: 0.4, times: 1 });
    const { info, warnings } = await attempt();
    assert.deepEqual([info.model, warnings], [PLAIN.model, []]);
    assert.ok(!site.requests.some(({ path }) => path.includes('granite')));
    assert.ok(!hub.requests.some(({ method }) => method === 'OPTIONS'));
  });

  await t.test('a mirror with no hash is used with a warning', async (t) => {
    const { hub, attempt } = await setUp(t);
    hub.fault(/\/raw\//, { status: 404 });
    assert.deepEqual(
      (await attempt()).warnings.map(({ code }) => code),
      ['not_verified'],
    );
  });
});

test("Granite's name is refused for another model, and without the package's file", { timeout: 120_000 }, async (t) => {
  const [hub, site] = [await hubWith(t, GRANITE_FILE, TINY_GGUF), await host(t)];
  const page = await visit(t, context, site.url);
  assert.match((await tryLoad(page, { hub: hub.url })).message, /adapter .* cannot be used/);
  for (const fault of [{ status: 404 }, { body: 'GGUF' }]) {
    site.fault(/granite.*\.data$/, { ...fault, times: 1 });
    assert.match((await tryLoad(page, { hub: hub.url })).message, /granite-4\.0-350m\.data.*package's files/);
  }
});

test("the hub is not told the page's address, and a site's own host is", async (t) => {
  const [hub, site] = [await hubWith(t, PLAIN_FILE, TINY_GGUF), await host(t)];
  const page = await visit(t, context, site.url);
  await page.evaluate(async (options) => {
    await emochat.modelSize(options.model, { hub: options.hub });
    await (await emochat.load(options)).dispose();
    await (await emochat.load({ model: '/models/tiny', offline: true })).dispose();
  }, { ...PLAIN, hub: hub.url });
  assert.deepEqual([...new Set(hub.requests.map(({ headers }) => headers.referer))], [undefined]);
  assert.ok(site.requests.find(({ path }) => path.endsWith('manifest.json')).headers.referer);
});

test("offline, the hub is not asked even about a cached model, and the package's host still is", async (t) => {
  const [hub, site, cdn] = [await hubWith(t, PLAIN_FILE, TINY_GGUF), await host(t), await host(t, { cors: true })];
  const page = await visit(t, context, site.url);
  const options = { ...PLAIN, hub: hub.url, assets: `${cdn.url}/pkg/` };
  assert.equal((await tryLoad(page, { ...options, offline: true })).code, 'download_failed');
  assert.deepEqual(hub.requests, []);
  await tryLoad(page, options);
  const sent = hub.requests.length;
  const { info, warnings } = await tryLoad(page, { ...options, offline: true });
  assert.deepEqual([info.cached, warnings, hub.requests.length], [true, [], sent]);
});
