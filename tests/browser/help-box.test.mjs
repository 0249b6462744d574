// <emo-chat index> and the demo's Manual tab, as a visitor uses them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertAccessible, holdBack, loadState, runNode, scratchFolder, send, turnEnded, watchedPage } from './app-support.mjs';
import { POLICY } from './elements-support.mjs';
import { command, indexedShop, smallIndex } from './search-support.mjs';
import { launch } from './support/chromium.mjs';
import { host, until } from './support/page.mjs';
import { MODELS, ROOT } from './support/server.mjs';

const STEPS = Array.from({ length: 10 }, (_, at) => `Rinse part ${at + 1} under warm water and let it dry on a clean towel.`);
const CODE = 'if kettle.is_cold():\n    kettle.boil()';
const MORE_PAGES = {
  'care.html': `<h1>Care</h1><p>To descale the kettle, follow these steps:<ol><li>${STEPS.join('<li>')}</ol>`,
  'scripts.html': `<h1>Scripts</h1><p>To heat water from Python, run this script:<pre>${CODE}</pre>`,
};
const { index } = await indexedShop({ after }, MORE_PAGES);
const browser = await launch();
after(() => browser.close());

const PHONE = { viewport: { width: 360, height: 640 } };
const TOO_LONG = 'a b '.repeat(5000).trim();
const ENCODER_FILES = /embedder|reranker|vectors|encoder\.wasm/;

/** A shop whose pages all have `markup`. `window.replies` has the events, and `window.asked` what the index was asked. */
async function shopWith(t, markup, { prepare, path = '/', settings } = {}) {
  const html = `<!doctype html><html lang="en"><title>Shop</title><main>${markup}</main>`;
  const files = { ...smallIndex('/small/'), [path]: html, '/payment.html': html };
  const mounts = { '/index/': index, '/emochat/': join(ROOT, 'pkg') };
  const server = await host(t, { mounts, files, headers: { 'content-security-policy': POLICY } });
  const page = await watchedPage(t, await browser.newContext(settings));
  await page.addInitScript(() => {
    const { postMessage } = Worker.prototype;
    Object.assign(window, { replies: [], asked: [] });
    addEventListener('reply', ({ detail }) => window.replies.push(detail));
    Worker.prototype.postMessage = function (message) {
      if (message.method === 'find') window.asked.push(message.request);
      postMessage.call(this, message);
    };
  });
  await prepare?.(server, page);
  await page.goto(server.url + path);
  return { server, page, chat: page.locator('emo-chat') };
}

const box = (attributes = 'index="/index/"') => `<script type="module" src="/pkg/elements.js"></script><emo-chat ${attributes}></emo-chat>`;
const button = (scope, name) => scope.getByRole('button', { name });
const requested = (server, pattern) => server.requests.filter(({ path }) => pattern.test(path));
const keywordsNote = (scope) => scope.getByText('Searched by keywords alone', { exact: true });
const messages = (chat) => chat.locator('.emo-message').allTextContents();

async function type(scope, text) {
  await scope.locator('textarea').fill(text);
  await scope.locator('textarea').press('Enter');
}

/** Waits until the top or the bottom of `target` is within its log. */
function shown(t, target, edge) {
  const isShown = (element, edge) => {
    const [at, { top, bottom }] = [element.getBoundingClientRect()[edge], element.closest('.emo-log').getBoundingClientRect()];
    return at >= top && at <= bottom;
  };
  return until(t, () => target.evaluate(isShown, edge));
}

test('the box quotes with a link, lists pages when it has no answer, and needs no chat model', async (t) => {
  const { server, page, chat } = await shopWith(t, box('index="/index/" autoload'));
  await send(chat, 'Are dogs welcome?');
  await keywordsNote(chat).waitFor({ state: 'detached' });
  assert.equal(await chat.locator('.emo-quote').textContent(), 'Dogs are welcome, says <img src=x onerror="window.hacked=1">.');
  assert.equal(await chat.locator('.emo-source').textContent(), 'Visit <b>us');
  assert.match(await chat.locator('.emo-source').getAttribute('href'), /^\/visit\.html#:~:text=Dogs/);
  assert.equal(await chat.locator('img, .emo-reply b').count(), 0);

  const declined = await send(chat, 'Do you sell gift bags?');
  assert.match(await declined.textContent(), /found no answer.*Nearest pages/);
  assert.equal(await declined.locator('.emo-quote').count(), 0);
  assert.match(await declined.locator('.emo-page').first().getAttribute('href'), /^\/\w+\.html(#\w+)?$/);
  assert.match(await (await send(chat, '可以带狗吗？')).textContent(), /请用英文提问。\nThis site is in English/);
  assert.match(await (await send(chat, 'Hello!')).textContent(), /Ask me about this site/);
  assert.deepEqual(requested(server, /\/worker\.js|manifest/), []);

  const replies = await page.evaluate(() => window.replies);
  assert.deepEqual(
    replies.slice(-4).map(({ source, question, answer }) => [source, question, answer?.title]),
    [
      ['site', 'Are dogs welcome?', 'Visit <b>us'],
      ['site', 'Do you sell gift bags?', undefined],
      ['site', '可以带狗吗？', undefined],
      ['site', 'Hello!', undefined],
    ],
  );
  assert.equal(replies.at(-4).reply, replies.at(-4).answer.quote);
  await page.evaluate(() => void (document.documentElement.style.colorScheme = 'light dark'));
  await assertAccessible(page, 'answers');
});

test('keywords answer until the visitor wants the search model, whose download can be stopped and resumed', { timeout: 60_000 }, async (t) => {
  const { server, page, chat } = await shopWith(t, box());
  assert.match(await (await send(chat, 'Do you accept PayPal?')).textContent(), /do not accept PayPal.*keywords alone/);
  await button(chat, /^Download \(4\d MB\)$/).waitFor();
  assert.deepEqual(requested(server, ENCODER_FILES), []);
  await assertAccessible(page, 'asking');

  const mend = server.fault(/embedder|reranker|encoder\.wasm/, { stallAt: 0.5 });
  await button(chat, /^Download/).click();
  await chat.getByText(/^17 MB of/).waitFor();
  const question = 'Which credit cards can I use?';
  assert.match(await (await send(chat, question)).textContent(), /found no answer.*keywords alone/);
  await button(chat, 'Cancel').click();
  await button(chat, /^Download \(2\d MB left\)$/).waitFor();
  await until(t, () => requested(server, ENCODER_FILES).every(({ closed }) => closed));

  mend();
  server.requests.length = 0;
  await button(chat, /^Download/).click();
  const turn = chat.locator('.emo-turn').last();
  await keywordsNote(turn).waitFor({ state: 'detached' });
  const { quote } = await command('answer', question, '--index', index);
  assert.equal(await turn.locator('.emo-quote').textContent(), quote);
  assert.equal(await page.evaluate(() => window.replies.at(-1).reply), quote);
  assert.ok(requested(server, /embedder|reranker/).reduce((sum, { sent }) => sum + sent, 0) < 25e6);
  assert.equal(await chat.locator('.emo-status').count(), 0);

  await page.reload();
  await button(chat, 'New chat').click();
  assert.equal(await (await send(chat, question)).locator('.emo-quote').textContent(), quote);
});

test('the conversation follows the answer’s link and comes Back, in that tab only, until New chat', async (t) => {
  const { server, page, chat } = await shopWith(t, box());
  await send(chat, 'Do you accept Visa?');
  await button(chat, 'Not now').click();
  await send(chat, 'Thanks');
  const [{ answer }] = await page.evaluate(() => window.replies);
  const log = await chat.locator('.emo-log').textContent();
  await chat.locator('.emo-source').click();
  await page.waitForURL(/payment/);
  await chat.locator('.emo-source').waitFor();
  assert.equal(await chat.locator('.emo-log').textContent(), log);

  await send(chat, 'And PayPal?');
  const { context } = await page.evaluate(() => window.asked.at(-1));
  assert.deepEqual([context.after, new URL(context.page).pathname], [answer, '/payment.html']);
  assert.equal(await chat.locator('.emo-status').count(), 0, 'the offer that was put off stays away');

  const otherTab = await page.context().newPage();
  await otherTab.goto(server.url);
  assert.deepEqual(await messages(otherTab), []);
  await otherTab.close();

  // Playwright turns the back-forward cache off, so this stands in for a later page and for Back.
  const pageShown = () => dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }));
  await page.evaluate(() => {
    const [[key, saved]] = Object.entries(sessionStorage);
    sessionStorage.setItem(key, saved.replace('Thanks', 'Cheers'));
  });
  await page.evaluate(pageShown);
  assert.deepEqual(await messages(chat), ['Do you accept Visa?', 'Cheers', 'And PayPal?']);
  await button(chat, 'New chat').click();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);

  for (const damaged of ['{', 'null', '{"version":1,"turns":[{"text":"a","reply":"","note":"","site":{}}]}']) {
    await page.evaluate((text) => sessionStorage.setItem(`emochat:help:${location.origin}/index`, text), damaged);
    await page.evaluate(pageShown);
    assert.deepEqual(await messages(chat), []);
  }
});

test('the example in docs/help-box.md works in a sub-folder, and shows code as code and a long list from its start', { timeout: 60_000 }, async (t) => {
  const [, example] = /```html\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/help-box.md'), 'utf8'));
  const { chat } = await shopWith(t, example, { path: '/shop/kettles/', settings: PHONE });
  assert.equal(await (await send(chat, 'How do I heat water from Python?')).locator('code').innerText(), CODE);
  const turn = await send(chat, 'How do I descale the kettle?');
  const lines = turn.locator('.emo-line');
  assert.deepEqual(await lines.allTextContents(), ['To descale the kettle, follow these steps:', ...STEPS.map((step, at) => `${at + 1}. ${step}`)]);
  await shown(t, lines.first(), 'top');
  assert.ok(await chat.locator('.emo-log').evaluate((log) => log.scrollWidth <= log.clientWidth));
});

test('a host that hangs, fails or lacks the index is named as the cause, and the question can be sent again', { timeout: 60_000 }, async (t) => {
  let release;
  const prepare = (server, page) => ((release = holdBack(server, /index\.json$/)), page.clock.install());
  const { server, page, chat } = await shopWith(t, box('index="/small/"'), { prepare });
  await type(chat, 'When do you ship?');
  await until(t, () => requested(server, /index\.json$/).length > 0);
  await page.clock.fastForward(8000);
  await chat.locator('.emo-note', { hasText: 'The site is not answering' }).waitFor();
  await button(chat, 'Stop').click();
  await until(t, () => requested(server, /index\.json$/)[0].closed);
  release();

  await chat.locator('textarea').fill('When do you ship?');
  for (const [status, cause] of [
    [404, /a file is missing from this site/],
    [503, /this site’s server has a problem/],
  ]) {
    const mend = server.fault(/index\.json$/, { status });
    await chat.locator('textarea').press('Enter');
    await chat.locator('.emo-error', { hasText: cause }).waitFor();
    await turnEnded(chat);
    mend();
  }

  const mend = server.fault(/reranker/, { status: 404 });
  await chat.locator('textarea').press('Enter');
  await chat.getByText('The search model could not be loaded').waitFor();
  await keywordsNote(chat).waitFor();
  mend();
  await button(chat, 'Try again').click();
  await keywordsNote(chat).waitFor({ state: 'detached' });
});

test('a greeting never waits for the chat model, and goes to it once it runs', async (t) => {
  const prepare = (server) => server.fault(/manifest\.json$/, { times: 1, body: readFileSync(join(MODELS, 'smollm2-135m/manifest.json')) });
  const { page, chat } = await shopWith(t, box('index="/small/" model="/models/tiny/"'), { prepare });
  await loadState(chat, 'asking');
  assert.equal(await button(chat, /^Download model/).isVisible(), false);
  assert.match(await (await send(chat, 'Hello!')).textContent(), /Ask me about this site/);
  await send(chat, 'Hi, when do you ship?');

  await button(chat, /^Download model/).click();
  await loadState(chat, 'ready');
  await send(chat, 'Hi, when do you open?');
  await send(chat, 'Hello, how are you?');
  await turnEnded(chat);
  const fromSite = await page.evaluate(() => window.replies.map(({ source }) => source === 'site'));
  assert.deepEqual([fromSite.slice(0, -1).every(Boolean), fromSite.at(-1)], [true, false]);
});

test('the demo’s Manual scrolls to its answers, works offline with its links, and can be removed', { timeout: 120_000 }, async (t) => {
  const site = join(await scratchFolder(t), 'site');
  const folders = ['--model', join(MODELS, 'tiny'), '--manual', join(MODELS, '../manual'), '--out', site];
  await runNode(join(ROOT, 'scripts/build-site.mjs'), ...folders);
  const server = await host(t, { mounts: { '/': site } });
  const page = await watchedPage(t, await browser.newContext({ viewport: { width: 1000, height: 600 } }));
  const help = page.locator('#help-view');
  await page.goto(`${server.url}/#help`);
  await loadState(page, 'ready');
  const ask = async () => (await send(help, 'Which browsers does it need?')).locator('.emo-source');

  await type(help, TOO_LONG);
  await help.locator('.emo-error').waitFor();
  assert.equal(await help.locator('textarea').inputValue(), TOO_LONG);
  await shown(t, help.locator('.emo-error'), 'bottom');
  const source = await ask();
  await button(help, /^Download/).click();
  // The answer changes while the visitor looks at another tab.
  await page.getByRole('link', { name: 'Chat', exact: true }).click();
  await keywordsNote(help).waitFor({ state: 'detached' });
  await page.getByRole('link', { name: 'Manual', exact: true }).click();
  await shown(t, help.locator('.emo-reply').last(), 'top');
  const link = await source.getAttribute('href');
  assert.match(link, /^manual\/[\w-]+\.html#/);

  await server.close();
  await page.reload();
  assert.equal(await (await ask()).getAttribute('href'), link);
  const [manual] = await Promise.all([page.context().waitForEvent('page'), help.locator('.emo-source').click()]);
  await manual.locator('main h1').waitFor();
  await manual.close();

  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Remove the search files').click();
  await button(page, 'Remove the search files').waitFor({ state: 'hidden' });
  const folderCount = async () => {
    const models = await (await navigator.storage.getDirectory()).getDirectoryHandle('emochat-models');
    return (await Array.fromAsync(models.keys())).length;
  };
  assert.equal(await page.evaluate(folderCount), 1, 'only the chat model is left');
});
