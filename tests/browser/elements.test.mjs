import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { MARKUP, assertAccessible, holdBack, loadState, send, turnEnded, watchedPage } from './app-support.mjs';
import { BADGE, CHAT, FIELD, POLICY, openPage } from './elements-support.mjs';
import { launch } from './support/chromium.mjs';
import { MODELS, ROOT, serve } from './support/server.mjs';

const browser = await launch();
after(() => browser.close());
const open = openPage.bind(null, browser);

const focusOf = (page) => page.evaluate(() => document.activeElement.shadowRoot?.activeElement.className);

test('the elements import where there is no DOM', async () => {
  assert.equal(typeof HTMLElement, 'undefined');
  assert.deepEqual(Object.keys(await import('emochat/elements')), []);
});

test('the example in docs/elements.md works under a strict policy', async (t) => {
  const [, example] = /```html\n(.*?)```/s.exec(await readFile(join(ROOT, 'docs/elements.md'), 'utf8'));
  const mounts = { '/emochat/': join(ROOT, 'pkg'), '/model/': join(MODELS, 'tiny'), '/emo-mini/': join(MODELS, 'emo-mini') };
  const server = await serve({ mounts, files: { '/': example }, headers: { 'content-security-policy': POLICY } });
  t.after(() => server.close());
  const page = await watchedPage(t, await browser.newContext());
  await page.goto(server.url);
  await page.getByLabel('Your review').fill('Lovely');
  assert.match(await page.locator('emo-badge .emo-mood').textContent(), /^(positive|neutral|negative) \d+% confidence$/);
  await send(page.locator('emo-chat'), 'Hello');
  assert.equal(await page.locator('emo-chat').evaluate((chat) => chat.offsetHeight), 448);
});

test('elements share one engine, which survives a move and ends with the last of them', async (t) => {
  const { page, chat, badge } = await open(t, CHAT + FIELD + BADGE);
  await send(chat, 'Hello');
  await page.getByLabel('Review').fill('Lovely');
  await badge.locator('.emo-mood').waitFor();
  await chat.evaluate((element) => document.body.append(element));
  assert.equal(await chat.locator('.emo-turn').count(), 1);

  await chat.evaluate((element) => (element.remove(), new Promise((resume) => setTimeout(resume))));
  assert.deepEqual(await page.evaluate(() => [window.spy.loads, window.spy.disposed]), [1, 0]);
  await badge.evaluate((element) => element.remove());
  await page.waitForFunction(() => window.spy.disposed === 1);
});

test('a large download waits for the visitor, and can be cancelled', async (t) => {
  const body = (CHAT + FIELD + BADGE).replaceAll('tiny', 'smollm2-135m');
  const { server, page, chat, badge } = await open(t, body, { prepare: (server) => holdBack(server, /\.bin$/) });
  const offer = { name: /^Download model \(1\d\d MB\)$/ };
  await page.getByLabel('Review').fill('Lovely');
  await chat.getByRole('button', offer).waitFor();
  await assertAccessible(page, 'asking');
  assert.equal(await page.evaluate(() => window.spy.loads), 0);
  assert.ok(!server.requests.some(({ path }) => path.endsWith('.bin')));

  await badge.getByRole('button', offer).press('Enter');
  await loadState(chat, 'loading');
  await assertAccessible(page, 'loading');
  await page.keyboard.press('Enter');
  await chat.getByRole('button', offer).waitFor();
});

test('the chat works by keyboard alone, from a failed load to a new chat', async (t) => {
  let mend;
  const prepare = (server) => (mend = server.fault(/manifest\.json$/, { status: 404 }));
  const { page, chat } = await open(t, CHAT, { prepare });
  await loadState(chat, 'failed');
  await assertAccessible(page, 'failed');
  mend();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await loadState(chat, 'ready');
  assert.equal(await focusOf(page), 'emo-input');

  await page.keyboard.type('one');
  await page.keyboard.press('Shift+Enter');
  await page.keyboard.type('two');
  await page.waitForFunction(() => window.spy.drafts.includes('one\ntwo'));
  await page.evaluate(() => (window.spy.delay = true));
  await page.keyboard.press('Enter');
  await page.waitForFunction(() => window.spy.calls[0]?.answer() ?? window.spy.calls.length);
  await chat.locator('.emo-reply').waitFor();
  await chat.getByRole('button', { name: 'Stop' }).waitFor();
  await assertAccessible(page, 'busy');
  await page.keyboard.press('Escape');
  await turnEnded(chat);
  assert.equal(await chat.locator('.emo-message').textContent(), 'one\ntwo');
  assert.equal(await chat.locator('.emo-note').textContent(), 'Stopped');

  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Space');
  assert.equal(await chat.locator('.emo-turn').count(), 0);
  assert.equal(await focusOf(page), 'emo-input');
});

test('the Enter that ends an input method’s composition does not send', async (t) => {
  const { page, chat } = await open(t, CHAT, { lang: 'zh-CN' });
  const field = chat.getByRole('textbox', { name: '消息' });
  const devtools = await page.context().newCDPSession(page);
  const enter = (code) =>
    devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: code });
  await field.focus();
  await devtools.send('Input.imeSetComposition', { text: 'nihao', selectionStart: 5, selectionEnd: 5 });
  await enter(13);
  await devtools.send('Input.insertText', { text: '你好' });
  // Safari's order: the composition ends first.
  await enter(229);
  assert.equal(await chat.locator('.emo-turn').count(), 0);

  await enter(13);
  assert.equal(await chat.locator('.emo-message').textContent(), '你好');
  assert.match(await chat.locator('.emo-mood').textContent(), /^[正负]面 /);
});

test('markup in a message, a reply or a label is shown as text', async (t) => {
  const badgeWithLabels = BADGE.replace('>', ' labels="<i>glad</i>, <u>cross</u>">');
  const { page, chat, badge } = await open(t, CHAT + FIELD + badgeWithLabels);
  await page.evaluate((markup) => {
    window.spy.opening = markup;
    window.madeElements = 0;
    const root = document.querySelector('emo-chat').shadowRoot;
    const count = () => (window.madeElements += root.querySelectorAll('img').length);
    new MutationObserver(count).observe(root, { childList: true, subtree: true });
    document.addEventListener('reply', ({ detail }) => (window.reply = detail.reply));
  }, MARKUP);
  const turn = await send(chat, MARKUP);
  await turnEnded(chat);
  assert.equal(await turn.locator('.emo-message').textContent(), MARKUP);
  const reply = await turn.locator('.emo-reply').textContent();
  assert.ok(reply.startsWith(MARKUP));
  assert.deepEqual(await page.evaluate(() => [window.madeElements, window.reply]), [0, reply]);

  await page.getByLabel('Review').fill('Lovely');
  assert.match(await badge.locator('.emo-mood').textContent(), /^<(i>glad<\/i|u>cross<\/u)> /);
  await assertAccessible(page, 'answered');
});

test('a badge loads nothing until its field is used, and drops stale requests', async (t) => {
  const { server, page, badge } = await open(t, `${BADGE}<form>${FIELD}<button type="reset">Clear</button></form>`);
  await page.evaluate(() => {
    window.spy.delay = true;
    window.shown = [];
    document.addEventListener('emotion', ({ detail }) => window.shown.push(detail?.text ?? null));
  });
  assert.equal(await badge.locator('.emo-status').getAttribute('data-state'), 'idle');
  assert.ok(!server.requests.some(({ path }) => path.startsWith('/models/')));

  for (const [index, text] of ['first', 'second'].entries()) {
    await page.getByLabel('Review').fill(text);
    await page.waitForFunction((count) => window.spy.calls.length === count, index + 1);
  }
  assert.deepEqual(await page.evaluate(() => window.spy.calls.map(({ signal }) => signal.aborted)), [true, false]);
  await page.evaluate(() => window.spy.calls.toReversed().forEach((call) => call.answer()));
  await badge.locator('.emo-mood').waitFor();
  await page.getByRole('button', { name: 'Clear' }).click();
  await badge.locator('.emo-mood').waitFor({ state: 'detached' });
  assert.deepEqual(await page.evaluate(() => window.shown), ['second', null]);
});
