// What the elements keep and say when a download or a reply is broken off, or the host's model changes.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertAccessible, holdBack, loadState, send, turnEnded } from './app-support.mjs';
import { BADGE, CHAT, FIELD, openPage } from './elements-support.mjs';
import { launch } from './support/chromium.mjs';
import { manifestOf } from './support/page.mjs';
import { MODELS } from './support/server.mjs';

const browser = await launch();
after(() => browser.close());
const open = openPage.bind(null, browser);

const REAL_BODY = (CHAT + FIELD + BADGE).replaceAll('tiny', 'smollm2-135m');
/** Labels do not need it. */
const LAST_PART = new RegExp(manifestOf('smollm2-135m').parts.at(-1).name);

const press = (scope, name) => scope.getByRole('button', { name }).click();
const remembered = (page) =>
  page.evaluate(async () => JSON.parse(await window.spy.session.export()).messages.map(({ content }) => content));

test('a labelled message waits through a cancel and a failure late in the download, and is answered', async (t) => {
  let release;
  const prepare = (server) => (release = holdBack(server, LAST_PART));
  const { server, page, chat } = await open(t, REAL_BODY, { prepare });
  await press(chat, /^Download model/);
  await chat.locator('textarea').fill('I love it');
  await chat.locator('textarea').press('Enter');
  await chat.locator('.emo-mood').waitFor();

  await press(chat, 'Cancel');
  await loadState(chat, 'asking');
  assert.equal(await chat.locator('.emo-note').textContent(), 'Waiting for the model…');

  const mend = server.fault(LAST_PART, { status: 404 });
  release();
  await press(chat, /^Download model/);
  await loadState(chat, 'failed');
  assert.equal(await chat.locator('.emo-note').textContent(), 'Waiting for the model…');

  mend();
  await press(chat, 'Try again');
  await turnEnded(chat);
  assert.equal(await chat.locator('.emo-mood').count(), 1);
  const [said, reply] = await remembered(page);
  assert.deepEqual([said, `…${reply}`], ['I love it', await chat.locator('.emo-reply').textContent()]);
});

test('after a cancel, a badge drops the label of text that is gone, and labels the new text later', async (t) => {
  const { page, badge } = await open(t, REAL_BODY, { prepare: (server) => holdBack(server, LAST_PART) });
  await page.evaluate(() => {
    window.labels = [];
    document.addEventListener('emotion', ({ detail }) => window.labels.push(detail?.label ?? null));
  });
  await page.getByLabel('Review').fill('I love it, it is wonderful');
  await press(badge, /^Download model/);
  await badge.locator('.emo-mood').waitFor();
  await press(badge, 'Cancel');
  await page.getByLabel('Review').fill('I hate it, it is terrible');
  assert.equal(await badge.locator('.emo-mood').count(), 0);

  await press(badge, /^Download model/);
  await badge.locator('.emo-mood').waitFor();
  assert.deepEqual(await page.evaluate(() => window.labels), ['positive', null, 'negative']);
});

test('the model remembers stopped messages, and as much of the reply as was shown, until New chat', async (t) => {
  let release;
  const prepare = (server) => (release = holdBack(server, /\.bin$/));
  const { page, chat } = await open(t, CHAT.replace('>', ' system="Be brief.">'), { prepare });
  const answer = async (text) => {
    await page.evaluate(() => (window.spy.delay = false));
    await send(chat, text);
    await turnEnded(chat);
  };
  await chat.locator('textarea').fill('before the model');
  await chat.locator('textarea').press('Enter');
  await chat.locator('textarea').press('Escape');
  release();
  await answer('answered');

  await page.evaluate(() => Object.assign(window.spy, { delay: true, opening: 'Hello, M' }));
  await chat.locator('textarea').fill('My name is Mia.');
  await chat.locator('textarea').press('Enter');
  await page.waitForFunction(() => window.spy.calls.at(-1).answer?.() ?? window.spy.calls.at(-1).answer);
  await chat.getByText('Hello, M', { exact: true }).waitFor();
  await chat.locator('textarea').press('Escape');
  await answer('Who am I?');

  const messages = await remembered(page);
  const said = messages.filter((_, index) => index % 2 === 0);
  assert.deepEqual(said, ['before the model', 'answered', 'My name is Mia.', 'Who am I?']);
  assert.equal(messages[5], 'Hello, M');
  assert.equal(await page.evaluate(async () => JSON.parse(await window.spy.session.export()).system), 'Be brief.');

  await press(chat, 'New chat');
  await answer('afresh');
  assert.equal((await remembered(page)).length, 2);
});

test('when the host has a new model, the stored one answers and the update is offered', async (t) => {
  const prepare = (server) => (server.mounts['/m/'] = join(MODELS, 'tiny'));
  const { server, page, chat } = await open(t, CHAT.replace('models/tiny', 'm/'), { prepare });
  const update = /^Update model \(1\d\d MB\)$/;
  await loadState(chat, 'ready');
  server.mounts['/m/'] = join(MODELS, 'smollm2-135m');
  server.requests.length = 0;
  await page.reload();
  await send(chat, 'before the update');
  await turnEnded(chat);
  assert.ok(!server.requests.some(({ path }) => path.endsWith('.bin')));
  await assertAccessible(page, 'update');
  await press(chat, 'Not now');
  assert.equal(await chat.locator('.emo-status').isVisible(), false);

  await page.reload();
  await send(chat, 'before the update');
  await turnEnded(chat);
  const mend = server.fault(/\.bin$/, { status: 404 });
  await press(chat, update);
  await press(chat, 'Use the stored model');
  await loadState(chat, 'ready');
  mend();
  const release = holdBack(server, /\.bin$/);
  await press(chat, update);
  await press(chat, 'Cancel');
  await press(chat, 'Use the stored model');
  await loadState(chat, 'ready');

  release();
  await press(chat, update);
  await send(chat, 'after the update');
  await turnEnded(chat);
  assert.equal(await chat.locator('.emo-status').isVisible(), false);
  assert.equal((await remembered(page))[0], 'before the update');
  const models = await page.evaluate(async () => (await import('/pkg/index.js')).listModels());
  assert.deepEqual(
    models.map(({ name }) => name),
    [manifestOf('smollm2-135m').name],
  );
});

test('a silent host is named as the cause, before the manifest or after it, and the load goes on', async (t) => {
  let releases;
  const prepare = (server) => {
    server.mounts['/m/'] = join(MODELS, 'tiny');
    releases = [holdBack(server, /^\/m\/manifest/), holdBack(server, /^\/models\/.*\.bin$/)];
  };
  const { chat } = await open(t, CHAT + CHAT.replace('models/tiny', 'm/'), { prepare });
  for (const each of await chat.all()) await each.getByText('Waiting for the network…').waitFor();
  for (const release of releases) release();
  for (const each of await chat.all()) await loadState(each, 'ready');
});
