import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import axe from 'axe-core';
import { MODELS, ROOT } from './support/server.mjs';

export const MARKUP = '<img src=x onerror="window.hacked=1"><b>bold</b>';
export const PATIENCE_MS = 30_000;

export const runNode = (...args) => promisify(execFile)(process.execPath, args);

/** A folder that is removed when the test, or with node:test's own `after` the file, ends. */
export async function scratchFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), 'emochat-app-'));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** `model` is a test model's name or a folder's path. With `mini`, the site has emo-mini beside it. `large` names a second chat model. */
export async function buildSite(t, model, { root = ROOT, mini = false, large } = {}) {
  const site = join(await scratchFolder(t), 'site');
  const folders = ['--model', resolve(MODELS, model), ...(mini ? ['--emo-mini', join(MODELS, 'emo-mini')] : [])];
  if (large) folders.push('--large-model', join(MODELS, large));
  await runNode(join(root, 'scripts/build-site.mjs'), ...folders, '--out', site);
  return site;
}

/** A page that fails the test if it throws or breaks its Content Security Policy. */
export async function watchedPage(t, context) {
  const page = await context.newPage();
  const problems = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Content Security Policy/i.test(message.text()) && problems.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  return page;
}

export const loadState = (scope, state) =>
  scope.locator(`.emo-status[data-state=${state}]`).waitFor({ state: 'attached' });

export const turnEnded = (scope) => scope.locator('.emo-turn[aria-busy]').waitFor({ state: 'detached' });

/** Sends a message, and gives its turn once the reply has begun. */
export async function send(scope, text) {
  await turnEnded(scope);
  await scope.locator('textarea').fill(text);
  await scope.locator('textarea').press('Enter');
  const turn = scope.locator('.emo-turn').last();
  await turn.locator('.emo-reply').waitFor();
  return turn;
}

/** The value beside a name in the device panel. */
export const fact = (page, name) => page.locator(`.device dt:text-is("${name}") + dd`);

/** Holds back the answers for matching paths, until the function that it returns is called. */
export function holdBack(server, pattern) {
  let release;
  const released = new Promise((resume) => (release = resume));
  server.fault(pattern, { before: () => released });
  return release;
}

export async function assertAccessible(page, state) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    const { violations, passes } = await page.evaluate(async () => {
      // The change of theme reaches the page with the next frame.
      await new Promise(requestAnimationFrame);
      return window.axe.run({ resultTypes: ['violations'], preload: false });
    });
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
    assert.deepEqual(serious, [], `${state}, ${colorScheme}`);
    assert.ok(
      passes.some(({ id }) => id === 'color-contrast'),
      `axe measured no contrast: ${state}`,
    );
  }
}
