// Removing what the app has stored of its model.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { buildSite, fact, holdBack, loadState, send, turnEnded, watchedPage } from './app-support.mjs';
import { launch } from './support/chromium.mjs';
import { folderOf, ggufOf, host, until } from './support/page.mjs';

const site = await buildSite({ after }, 'tiny');
const browser = await launch();
after(() => browser.close());

const GGUF = ggufOf('tiny');
const NEXT = Buffer.from(GGUF.toString('latin1').replace('tiny', 'next'), 'latin1');

async function setUp(t, settings) {
  const server = await host(t, { mounts: { '/': site }, files: folderOf('/model', GGUF), isolated: true });
  const page = await watchedPage(t, await browser.newContext(settings));
  page.on('dialog', (dialog) => dialog.accept());
  return { server, page };
}

const press = (page, name) => page.getByRole('button', { name }).click();
const storedFolders = (page) =>
  page.evaluate(async () => {
    const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
    return (await Array.fromAsync(models.keys())).length;
  });

async function remove(page, name) {
  await press(page, name);
  await page.locator('#stored').waitFor({ state: 'hidden' });
  assert.equal(await storedFolders(page), 0);
}

test('a download that failed or was cancelled can be removed', async (t) => {
  const { server, page } = await setUp(t);
  const unfinished = /^Remove the partial download \(\d\.\d MB\)$/;
  const mend = server.fault(/-003\.bin$/, { status: 404 });
  await page.goto(server.url);
  await loadState(page, 'failed');
  await remove(page, unfinished);

  mend();
  holdBack(server, /-003\.bin$/);
  server.requests.length = 0;
  await press(page, /^Download model/);
  // The fourth part is asked for once the first is stored.
  await until(t, () => server.requests.some(({ path }) => path.endsWith('-003.bin')));
  await press(page, 'Cancel');
  const left = await page.getByRole('button', { name: /^Download model \(.* left\)$/ }).textContent();
  assert.ok(/[\d.]+/.exec(left)[0] * 1e6 < GGUF.length - 1e6, left);
  await remove(page, unfinished);
});

test('when an update fails, the stored model can be used, and removed', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  await loadState(page, 'ready');
  Object.assign(server.files, folderOf('/model', NEXT));
  server.fault(/\.bin$/, { status: 404 });
  await page.reload();
  await press(page, 'Use the stored model');
  await loadState(page, 'ready');
  assert.equal(await fact(page, 'Model').textContent(), 'tiny');

  await press(page, /^Update model/);
  await loadState(page, 'failed');
  await remove(page, 'Remove the stored model');
  assert.match(await page.locator('.emo-status .emo-choices').textContent(), /^Download model \(\d\.\d MB\)$/);
});

test('the conversation outlasts removing the model and downloading it again', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  await send(page, 'My name is Mia.');
  await turnEnded(page);
  await remove(page, 'Remove the stored model');

  await page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    window.toldModel = '';
    Worker.prototype.postMessage = function (message) {
      window.toldModel += JSON.stringify(message);
      postMessage.call(this, message);
    };
  });
  await press(page, /^Download model/);
  await send(page, 'Who am I?');
  assert.match(await page.evaluate(() => window.toldModel), /My name is Mia\./);
});

test('a model that cannot be stored is explained in the visitor’s language', async (t) => {
  const { server, page } = await setUp(t, { locale: 'zh-CN' });
  server.fault(/worker\.js$/, { prelude: 'navigator.storage.getDirectory = () => Promise.reject(new Error("no"))' });
  // The service worker would refuse the changed script, and the panel would tell of that instead.
  await page.addInitScript(() => {
    const registration = Object.assign(new EventTarget(), { active: { state: 'activated' } });
    navigator.serviceWorker.register = async () => registration;
  });
  await page.goto(server.url);
  await loadState(page, 'ready');
  assert.match(await page.locator('.facts .aside').last().textContent(), /^浏览器未能保存模型。[^a-z]+$/i);
});
