// Bundlers that lose the package's files, and places that have no Worker. tests/install has the real frameworks.
/* global emochat, failure, chrome */
import assert from 'node:assert/strict';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import webpack from 'webpack';
import { launchProfile } from './support/chromium.mjs';
import { host, TINY, tryLoad, until, visit } from './support/page.mjs';
import { scratch } from './support/project.mjs';
import { MODELS, ROOT } from './support/server.mjs';

const timeout = 120_000;
const PACKAGE = join(ROOT, 'pkg');
const ENTRY = "import * as emochat from './index.js'; globalThis.bundled = emochat;";

let context;
before(async () => void (context = await launchProfile()));
after(() => context.close());

/** A page whose `emochat` is the one in the bundle at `src`. */
async function pageWith(t, server, src, type) {
  const page = await visit(t, context, server.url);
  await page.addScriptTag({ url: src, type });
  await page.evaluate(() => void (globalThis.emochat = globalThis.bundled));
  return page;
}

/** `failure` knows only the class of the unbundled package, so a bundle's errors are read here. */
const refusalOf = (page, options) =>
  page.evaluate((options) => emochat.load(options).catch(({ code, message }) => ({ code, message })), options);

function assertAsksForFiles({ code, message }, url) {
  assert.equal(code, 'worker_failed');
  assert.ok(message.startsWith(`${url} is missing`) && message.includes('`assets`'), message);
  assert.doesNotMatch(message, /Policy/);
}

for (const format of ['iife', 'esm']) {
  test(`esbuild's ${format} format finds the files beside it, or where assets says`, { timeout }, async (t) => {
    const stdin = { contents: ENTRY, resolveDir: PACKAGE };
    const [{ text }] = buildSync({ stdin, bundle: true, format, write: false, logLevel: 'error' }).outputFiles;
    const server = await host(t, { isolated: true, files: { '/js/main.js': text } });
    const page = await pageWith(t, server, '/js/main.js?v=a/b', format === 'esm' ? 'module' : undefined);

    assertAsksForFiles(await refusalOf(page, { model: TINY }), `${server.url}/js/worker.js`);
    assert.equal((await tryLoad(page, { model: TINY, assets: 'pkg', threads: 2 })).info.threads, 2);
    assert.ok(await page.evaluate(async (model) => (await emochat.modelSize(model, { assets: '/pkg/' })).bytes, TINY));
    server.mounts['/js/'] = PACKAGE;
    assert.equal((await tryLoad(page, { model: TINY })).info.model, 'tiny');
  });
}

test('an address that is only a path, as in Next.js, needs no option', { timeout }, async (t) => {
  const path = await scratch(t);
  const stats = await promisify(webpack)({
    mode: 'none',
    entry: join(PACKAGE, 'index.js'),
    module: { parser: { javascript: { url: 'relative' } } },
    output: { path, publicPath: '/static/', library: { name: 'bundled', type: 'window' } },
  });
  assert.deepEqual(stats.compilation.errors, []);
  const server = await host(t, { isolated: true, mounts: { '/static/': path } });
  const page = await pageWith(t, server, '/static/main.js');
  assert.equal((await tryLoad(page, { model: TINY, threads: 2 })).info.threads, 2);
});

test('assets may be on another origin, and a wrong one is named', { timeout }, async (t) => {
  const [server, cdn] = [await host(t), await host(t, { cors: true })];
  const page = await visit(t, context, server.url);
  server.fault(/^\/spa\//, { body: '<!doctype html>', headers: { 'content-type': 'text/html' } });
  for (const assets of [`${server.url}/spa/`, `${cdn.url}/none/`])
    assertAsksForFiles(await refusalOf(page, { model: TINY, assets }), `${assets}worker.js`);
  for (const assets of [1, '', null, 'http://'])
    assert.equal((await page.evaluate((assets) => failure(emochat.load({ assets })), assets)).code, 'invalid_option');
  assert.equal((await tryLoad(page, { model: TINY, assets: `${cdn.url}/pkg/` })).info.model, 'tiny');
});

test("an extension's service worker is sent to an offscreen document, where it gets a label", { timeout }, async (t) => {
  const folder = await scratch(t);
  await cp(PACKAGE, join(folder, 'emochat'), { recursive: true });
  await cp(join(MODELS, 'tiny'), join(folder, 'model'), { recursive: true, dereference: true });
  const label = `import { load } from './emochat/index.js';
    globalThis.outcome = load({ model: 'model/' }).then((ai) => ai.emo('Hi')).catch(({ code, message }) => ({ code, message }));`;
  const files = {
    'manifest.json': JSON.stringify({
      manifest_version: 3,
      name: 'test',
      version: '1',
      permissions: ['offscreen'],
      background: { service_worker: 'background.js', type: 'module' },
      content_security_policy: { extension_pages: "script-src 'self' 'wasm-unsafe-eval'" },
    }),
    'background.js': label,
    'offscreen.js': `${label} outcome.then((result) => chrome.runtime.sendMessage(result));`,
    'offscreen.html': '<script type="module" src="offscreen.js"></script>',
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);

  const browser = await launchProfile({ args: [`--load-extension=${folder}`], ignoreDefaultArgs: ['--disable-extensions'] });
  t.after(() => browser.close());
  const isOurs = (worker) => worker.url().endsWith('/background.js');
  const worker = browser.serviceWorkers().find(isOurs) ?? (await browser.waitForEvent('serviceworker', isOurs));
  const refusal = await until(t, () => worker.evaluate(() => globalThis.outcome));
  assert.deepEqual([refusal.code, /offscreen document/.test(refusal.message)], ['unsupported_browser', true]);
  const result = await worker.evaluate(
    () =>
      new Promise((resolve, reject) => {
        chrome.runtime.onMessage.addListener(resolve);
        chrome.offscreen.createDocument({ url: 'offscreen.html', reasons: ['WORKERS'], justification: 'Labels' }).catch(reject);
      }),
  );
  assert.equal(result.source, 'model', result.message);
});
