import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  MARKUP,
  assertAccessible,
  buildSite,
  fact,
  holdBack,
  loadState,
  send,
  turnEnded,
  watchedPage,
} from './app-support.mjs';
import { FOLDER, MANIFEST } from './only-support.mjs';
import { launch, launchProfile } from './support/chromium.mjs';
import { serve } from './support/server.mjs';

const site = await buildSite({ after }, 'tiny');
// A name for the test's own server that the app does not take for loopback.
const browser = await launch({ args: ['--host-resolver-rules=MAP shop.test 127.0.0.1'] });
after(() => browser.close());

async function host(t, folder = site) {
  const server = await serve({ mounts: { '/': folder }, isolated: true });
  t.after(() => server.close());
  return server;
}

test('the real model labels a complaint negative and streams a reply, with no click and no request', async (t) => {
  const server = await host(t, await buildSite(t, 'smollm2-135m'));
  const page = await watchedPage(t, await launchProfile());
  await page.goto(server.url);
  await fact(page, 'Works offline').getByText('Yes').waitFor();
  await page.evaluate(() => {
    window.lengths = new Set();
    const note = () => window.lengths.add(document.querySelector('.emo-reply')?.textContent.length);
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
  });
  server.requests.length = 0;

  const turn = await send(page, 'The battery died after two days');
  await turnEnded(page);
  assert.match(await turn.locator('.emo-mood').textContent(), /^negative \d+% confidence$/);
  assert.match(await turn.locator('.route').textContent(), /^Route: (chat|sentiment) · /);
  assert.match(await turn.locator('.emo-reply').textContent(), /[a-z]+ [a-z]+/i);
  assert.doesNotMatch(await turn.locator('.emo-note').textContent(), /Fixed/);
  assert.ok((await page.evaluate(() => window.lengths.size)) > 3, 'the reply came in pieces');
  assert.match(await page.locator('.emo-chat > [role=status]').textContent(), /^negative .*confidence\. \S/);
  for (const name of ['Label', 'First token', 'Reply speed', 'Memory']) {
    assert.ok(parseFloat(await fact(page, name).textContent()) > 0, name);
  }
  // The browser checks for a new service worker when it likes.
  assert.deepEqual(
    server.requests.map(({ path }) => path).filter((path) => path !== '/service-worker.js'),
    [],
  );
});

test('each message shows its route, a rejected one gets the refusal, and markup stays text', async (t) => {
  const page = await watchedPage(t, await browser.newContext());
  await page.goto((await host(t)).url);

  const rejected = await send(page, `${MARKUP} cat /etc/passwd`);
  assert.equal(await rejected.locator('.emo-message').textContent(), `${MARKUP} cat /etc/passwd`);
  assert.equal(await rejected.locator('.route').textContent(), 'Route: rejected · blocked pattern');
  assert.equal(await rejected.locator('.emo-note').textContent(), 'Fixed reply, not from the model');
  assert.equal(await page.locator('.emo-log img').count(), 0);

  const feeling = await send(page, 'I love this!');
  assert.equal(await feeling.locator('.route').textContent(), 'Route: sentiment · emotion word');
  assert.equal(await page.locator('.emo-mood').count(), 2);

  await page.getByRole('button', { name: 'New chat' }).click();
  assert.equal(await page.locator('.emo-turn').count(), 0);
  assert.ok(await page.getByRole('heading', { name: 'How was it, really?' }).isVisible());
});

test('the language and the theme switch, and are remembered', async (t) => {
  const page = await watchedPage(t, await browser.newContext({ colorScheme: 'light' }));
  await page.goto((await host(t)).url);
  await send(page, '???');
  await page.getByRole('button', { name: '中文' }).click();
  await page.getByRole('button', { name: '深色主题' }).click();

  const turn = await send(page, '？？？');
  assert.match(await turn.locator('.emo-mood').textContent(), /^(正面|中性|负面) /);
  assert.match(await turn.locator('.emo-reply').textContent(), /\p{Script=Han}/u);
  assert.equal(await page.locator('.emo-turn').count(), 2);
  await page.reload();
  assert.equal(await page.locator('html').getAttribute('lang'), 'zh-Hans');
  assert.equal(await page.locator('html').getAttribute('data-theme'), 'dark');
});

test('on an emo-only model the app labels, and says that there are no replies', async (t) => {
  const server = await host(t);
  server.mounts['/model/'] = FOLDER;
  server.files['/model/manifest.json'] = JSON.stringify({ ...MANIFEST, parts: MANIFEST.emo, emo: undefined });
  const page = await watchedPage(t, await browser.newContext());
  await page.goto(server.url);
  await page.locator('#greeting').getByText(/does not write back/).waitFor();
  const turn = await send(page, 'Hello');
  assert.match(await turn.locator('.emo-mood').textContent(), /^(positive|negative) /);
  assert.match(await turn.locator('.emo-reply').textContent(), /does not write back/);

  await page.getByRole('link', { name: 'Reviews' }).click();
  await page.getByRole('button', { name: 'Try a sample' }).click();
  await page.getByRole('button', { name: 'Label 24 rows' }).click();
  await page.getByText('Labelled 24 rows.').waitFor();
});

test('away from loopback, a large model waits for the visitor', async (t) => {
  const server = await host(t);
  server.mounts['/model/'] = `${server.mounts['/models/']}/smollm2-135m`;
  holdBack(server, /\.bin$/);
  const page = await watchedPage(t, await browser.newContext());
  await page.goto(server.url.replace('127.0.0.1', 'shop.test'));
  await page.getByRole('button', { name: /^Download model \(1\d\d MB\)$/ }).waitFor();
  assert.ok(!server.requests.some(({ path }) => path.endsWith('.bin')));
  assert.equal(await fact(page, 'Works offline').textContent(), 'No');
  await assertAccessible(page, 'asking');
});

for (const [name, settings] of [
  ['desktop, English', { viewport: { width: 1200, height: 800 }, locale: 'en-GB' }],
  ['phone, Chinese', { viewport: { width: 320, height: 640 }, locale: 'zh-CN' }],
]) {
  test(`from a failed load to an answer, every state is accessible and fits: ${name}`, async (t) => {
    const server = await host(t);
    const page = await watchedPage(t, await browser.newContext(settings));
    const check = async (state) => {
      await assertAccessible(page, state);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${state} overflows`);
    };

    const logged = [];
    page.on('console', (message) => logged.push(message.text()));
    const mend = server.fault(/manifest\.json$/, { status: 404 });
    await page.goto(server.url);
    await loadState(page, 'failed');
    const advice = settings.locale === 'zh-CN' ? /^下载失败。[^a-z]+$/i : /^The download failed, as a file is missing/;
    assert.match(await page.locator('.emo-status-detail').textContent(), advice);
    assert.match(logged.join('\n'), /download_failed: .*model\/manifest\.json/);
    await check('failed, empty');

    mend();
    const release = holdBack(server, /\.bin$/);
    await page.locator('.emo-status button').click();
    await page.locator('.suggestions button').first().click();
    await check('loading, busy');

    release();
    await page.locator('.emo-reply').waitFor();
    await page.locator('textarea').press('Escape');
    await send(page, '???');
    await check('answered');
    await page.goto(`${server.url}/#device`);
    await fact(page, settings.locale === 'zh-CN' ? '线程' : 'Threads').waitFor();
    await check('device');
  });
}
