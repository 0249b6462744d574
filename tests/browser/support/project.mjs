import assert from 'node:assert/strict';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchProfile } from './chromium.mjs';
import { run } from './native.mjs';
import { ROOT } from './server.mjs';

/** An empty folder outside the checkout, removed with the test. */
export async function scratch(t) {
  const folder = await mkdtemp(join(tmpdir(), 'emochat-'));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A new npm project. `source` is what to install, or a list of `npm install`'s arguments. */
export async function projectWith(t, source, env = process.env) {
  const folder = await scratch(t);
  await writeFile(join(folder, 'package.json'), JSON.stringify({ name: 'site', private: true, type: 'module' }));
  await run('npm', ['install', '--no-audit', '--no-fund', source].flat(), { cwd: folder, env });
  return folder;
}

/** The path of the repository's own tarball, which is what an install from git gets. */
export async function tarball(t) {
  const folder = await scratch(t);
  const { stdout } = await run('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', folder], { cwd: ROOT });
  return join(folder, JSON.parse(stdout)[0].filename);
}

/** What the page leaves in its promise `outcome`, in a browser of its own. */
export async function outcomeAt(t, url) {
  const context = await launchProfile();
  t.after(() => context.close());
  const page = await context.newPage();
  await page.goto(url);
  await page.waitForFunction(() => 'outcome' in globalThis);
  return page.evaluate(() => globalThis.outcome);
}

/** A user's script. It leaves the promise `outcome` for `assertMainJob`. */
export function mainJob(specifier, model) {
  return `import { load } from '${specifier}';
    globalThis.outcome = load({ model: '${model}', threads: 2 }).then(async (ai) => {
      const emotion = await ai.emo('The battery died after two days');
      let streamed = '';
      for await (const piece of ai.stream('What is the capital of France?', { temperature: 0, maxTokens: 12 })) streamed += piece;
      await ai.dispose();
      return { info: ai.info, emotion, streamed };
    });`;
}

export function assertMainJob(outcome) {
  assert.equal(outcome.error, undefined);
  assert.deepEqual([outcome.emotion.label, outcome.emotion.source], ['negative', 'model']);
  assert.match(outcome.streamed, /Paris/);
}
