// The release's tarballs, outside the checkout, on a PATH that has Node and no Rust.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { findProgram } from '../browser/support/chromium.mjs';
import { run } from '../browser/support/native.mjs';
import { host } from '../browser/support/page.mjs';
import { assertMainJob, mainJob, outcomeAt, projectWith, scratch } from '../browser/support/project.mjs';
import { MODELS, ROOT } from '../browser/support/server.mjs';

const TEXT = 'The battery died after two days';
const labelling = (specifier, model) =>
  `import('${specifier}').then(({ load }) => load({ model: '${model}' })).then((ai) => ai.emo('${TEXT}'))`;

test('the release', { timeout: 300_000 }, async (t) => {
  const [out, bin] = [await scratch(t), await scratch(t)];
  await run(process.execPath, [join(ROOT, 'scripts/build-release.mjs'), '--out', out]);
  const tarballs = (await readdir(out)).filter((name) => name.endsWith('.tgz')).map((name) => join(out, name));
  for (const program of ['node', 'npm', 'npx', 'sh']) await symlink(findProgram(program), join(bin, program));
  const env = { PATH: bin, HOME: await scratch(t), npm_config_offline: 'true' };
  const cwd = await projectWith(t, tarballs, env);
  const npx = (...words) => run('npx', ['emochat', ...words], { cwd, env, signal: t.signal });

  await t.test('packs a model, which gives one label in the command, under Node and in a browser', async (t) => {
    await npx('pack', join(MODELS, '../sources/smollm2-135m'), '--no-head', '--quant', 'q8_0', '--out', 'model');
    const script = `${labelling('emochat', './model')}.then(JSON.stringify).then(console.log)`;
    const results = [
      await npx('emo', TEXT, '--model', 'model', '--json'),
      await run('node', ['--eval', script], { cwd, env, signal: t.signal }),
    ].map(({ stdout }) => JSON.parse(stdout));
    const page = `<script>outcome = ${labelling('/node_modules/emochat/pkg/index.js', '/model/')}</script>`;
    results.push(await outcomeAt(t, (await host(t, { mounts: { '/': cwd }, files: { '/': page } })).url));
    for (const { label, source, confidence } of results)
      assert.deepEqual([label, source, Math.fround(confidence)], ['negative', 'model', Math.fround(results[0].confidence)]);
  });

  await t.test('gives a reply in the command and under Node', async (t) => {
    const [question, model] = ['What is the capital of France?', join(MODELS, 'smollm2-135m')];
    const script = `${mainJob('emochat', model)}\nconsole.log(JSON.stringify(await outcome));`;
    const { stdout } = await run('node', ['--input-type=module', '--eval', script], { cwd, env, signal: t.signal });
    assertMainJob(JSON.parse(stdout));
    assert.match((await npx('chat', question, '--temperature', '0', '--max-tokens', '12', '--model', model)).stdout, /Paris/);
  });

  await t.test('has the version of its command, and no script that runs at install', async () => {
    const { version, scripts } = JSON.parse(await readFile(join(cwd, 'node_modules/emochat/package.json'), 'utf8'));
    assert.deepEqual([(await npx('--version')).stdout.trim(), scripts], [`emochat ${version}`, undefined]);
  });

  await t.test('passes on standard input, the exit status and signals', async (t) => {
    const program = join(cwd, 'node_modules/.bin/emochat');
    const routing = run(program, ['route'], { env });
    routing.child.stdin.end('I love it');
    assert.match((await routing).stdout, /^emo\t/);
    await assert.rejects(run(program, ['--no-such-flag'], { env }), { code: 2 });

    for (const signal of ['SIGTERM', 'SIGINT']) {
      const server = spawn(program, ['serve', '--port', '0', '--model', join(MODELS, 'tiny')], { env });
      t.after(() => server.kill());
      await once(server.stdout, 'data', { signal: t.signal });
      server.kill(signal);
      assert.deepEqual(await once(server, 'close', { signal: t.signal }), [0, null]);
    }
  });

  await t.test("names the platform's package when that is missing", async () => {
    await rm(join(cwd, 'node_modules/@emochat'), { recursive: true });
    const stderr = new RegExp(`@emochat/${process.platform}-${process.arch}, which is not installed`);
    await assert.rejects(npx('--version'), { code: 1, stderr });
  });
});
