// The app with emo-mini beside its chat model.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible, buildSite, fact, holdBack, send, turnEnded, watchedPage } from './app-support.mjs';
import { button } from './reviews-support.mjs';
import { launchProfile } from './support/chromium.mjs';
import { host, manifestOf } from './support/page.mjs';

const site = await buildSite({ after }, 'tiny', { mini: true, large: 'smollm2-135m' });

/** The app does not take `shop.localhost` for loopback, so it asks. The browser does, so it gives storage. */
async function openAway(t, files) {
  const server = await host(t, { mounts: { '/': site }, files, isolated: true });
  const page = await watchedPage(t, await launchProfile({ args: ['--host-resolver-rules=MAP shop.localhost 127.0.0.1'] }));
  page.on('dialog', (dialog) => dialog.accept());
  await page.goto(server.url.replace('127.0.0.1', 'shop.localhost'));
  return { server, page };
}

async function labelOf(page, text) {
  await page.locator('textarea').fill(text);
  await page.locator('textarea').press('Enter');
  return page.locator('.emo-turn', { hasText: text }).locator('.emo-mood b').textContent();
}

const partsFetched = (server, folder) => server.requests.filter(({ path }) => path.startsWith(folder) && path.endsWith('.bin'));
const storedNames = async (page) =>
  (await page.locator('#stored li:visible p').allTextContents()).map((text) => text.split(' · ')[0]);

test('labels come with no consent and offline, the reply after consent, and both models can be removed', async (t) => {
  // The chat model is listed as large until the visitor has agreed to it.
  const { server, page } = await openAway(t, { '/model/manifest.json': JSON.stringify(manifestOf('smollm2-135m')) });
  const consent = button(page, /^Download model \(1\d\d MB\)$/);
  await consent.waitFor();
  assert.deepEqual(server.requests.filter(({ path }) => path.startsWith('/emo-mini/')), []);

  assert.equal(await labelOf(page, 'I love it, it is wonderful'), 'positive');
  assert.deepEqual([partsFetched(server, '/model/'), await fact(page, 'Model').textContent()], [[], 'emo-mini']);
  await fact(page, 'Works offline').getByText('For labels').waitFor();
  await assertAccessible(page, 'labelled, asking');

  const reconnect = server.fault(/./, { status: 403 });
  await page.reload();
  assert.equal(await labelOf(page, 'Terrible, a waste of money'), 'negative');
  reconnect();

  await page.reload();
  await consent.waitFor();
  await labelOf(page, 'The first message');
  await labelOf(page, 'The second message');
  assert.deepEqual(await page.locator('.emo-note').allTextContents(), ['', 'The reply waits for the chat model…']);
  delete server.files['/model/manifest.json'];
  await consent.click();
  await page.locator('.emo-turn').last().locator('.emo-reply').waitFor();
  await page.locator('textarea').press('Escape');
  await page.locator('#stored').getByText(/^tiny · /).waitFor();
  assert.deepEqual(await storedNames(page), ['tiny', 'emo-mini']);

  await button(page, 'Remove the label model').click();
  await page.locator('#stored').getByText('emo-mini').waitFor({ state: 'hidden' });
  server.requests.length = 0;
  assert.equal(await (await send(page, '???')).locator('.emo-mood').count(), 1);
  await turnEnded(page);
  assert.deepEqual(partsFetched(server, '/'), []);
  await button(page, 'Remove the stored model').click();
  await page.locator('#stored').waitFor({ state: 'hidden' });
});

test('a message that is sent while the stored chat model starts does not fetch emo-mini', async (t) => {
  const { server, page } = await openAway(t);
  await fact(page, 'Works offline').getByText('Yes').waitFor();
  const release = holdBack(server, /^\/model\/manifest/);
  await page.reload();
  await page.locator('.suggestions button').first().click();
  await page.getByText('Waiting for the model…').waitFor();
  release();
  await page.locator('.emo-mood').waitFor();
  assert.deepEqual(server.requests.filter(({ path }) => path.startsWith('/emo-mini/')), []);
});

test('the larger chat model is offered, and asks before its download', async (t) => {
  const { server, page } = await openAway(t, {});
  await page.getByRole('link', { name: /larger chat model/ }).click();
  await button(page, /^Download model \(1\d\d MB\)$/).waitFor();
  await page.getByRole('link', { name: /small chat model/ }).waitFor();
  assert.deepEqual(partsFetched(server, '/large-model/'), []);
});
