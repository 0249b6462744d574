// Installing from source, outside the checkout. Git installs take what is committed, not the work tree.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { run } from '../browser/support/native.mjs';
import { host, REAL } from '../browser/support/page.mjs';
import { assertMainJob, mainJob, outcomeAt, projectWith, scratch } from '../browser/support/project.mjs';
import { MODELS, ROOT } from '../browser/support/server.mjs';

const REPOSITORY = pathToFileURL(ROOT).href.replace(/\/$/, '');
const timeout = 3_600_000;
/** The checkout's compiled dependencies and tools are reused, so that only our own crates are compiled again. */
const env = { CARGO_TARGET_DIR: join(ROOT, 'target'), EMOCHAT_CACHE: join(ROOT, '.cache'), ...process.env };

test('npm install from a git URL builds a package that runs emo and chat', { timeout }, async (t) => {
  const project = await projectWith(t, ['--allow-git=root', `git+${REPOSITORY}`], env);
  const script = mainJob('./node_modules/emochat/pkg/index.js', REAL);
  const server = await host(t, {
    mounts: { '/': project },
    files: { '/': `<!doctype html><script type="module">${script}</script>` },
  });
  assertMainJob(await outcomeAt(t, server.url));
});

for (const source of [
  ['--path', ROOT],
  ['--git', REPOSITORY, 'emochat'],
]) {
  test(`cargo install ${source[0]} gives a program that runs emo and chat`, { timeout }, async (t) => {
    const cwd = await scratch(t);
    await run('cargo', ['install', '--locked', '--root', cwd, ...source], { cwd, env });
    const emochat = async (...words) =>
      (await run(join(cwd, 'bin/emochat'), [...words, '--model', join(MODELS, 'smollm2-135m')], { cwd })).stdout;
    assert.match(await emochat('emo', 'The battery died after two days'), /negative/);
    assert.match(
      await emochat('chat', 'What is the capital of France?', '--temperature', '0', '--max-tokens', '12'),
      /Paris/,
    );
  });
}
