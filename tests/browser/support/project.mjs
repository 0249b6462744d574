import assert from 'node:assert/strict';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from './native.mjs';

/** An empty folder outside the checkout, removed with the test. */
export async function scratch(t) {
  const folder = await mkdtemp(join(tmpdir(), 'emochat-'));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A new npm project with the package installed from `source`. */
export async function projectWith(t, source, env = process.env) {
  const folder = await scratch(t);
  await writeFile(join(folder, 'package.json'), JSON.stringify({ name: 'site', private: true, type: 'module' }));
  await run('npm', ['install', '--no-audit', '--no-fund', source], { cwd: folder, env });
  return folder;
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
