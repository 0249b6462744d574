// What a release needs on platforms that the tests do not run on.
import assert from 'node:assert/strict';
import { copyFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { run } from '../browser/support/native.mjs';
import { scratch } from '../browser/support/project.mjs';
import { ROOT } from '../browser/support/server.mjs';

const PLATFORM = `${process.platform}-${process.arch}`;
const read = (path) => readFile(join(ROOT, path), 'utf8');
const WORKFLOW = await read('.github/workflows/release.yml');
const jobOf = (name) => WORKFLOW.match(new RegExp(`^  ${name}:\\n(?:    .*\\n)+`, 'm'))[0];

test('gemm-f16 is optimised, or it would not compile for Linux on ARM', async () => {
  assert.doesNotMatch(await read('Cargo.toml'), /^gemm-f16\.opt-level/m);
});

test('the Windows command has the C runtime linked in', async () => {
  assert.match(await read('.cargo/config.toml'), /^\[target\..*windows.*\]\nrustflags = .*\+crt-static/m);
});

test('the workflow builds for an old glibc on current runners, and attaches emo-mini', () => {
  assert.doesNotMatch(WORKFLOW, /ubuntu-2[02]/);
  assert.match(jobOf('command'), /manylinux_2_28/);
  assert.match(jobOf('package'), /for preset in .*emo-mini.*\n +tar /);
  assert.match(jobOf('publish'), /gh release create .*\*\.tar/);
});

test('the workflow publishes only after the tests, and with no stored token', () => {
  assert.match(jobOf('test'), /run: \.ci\/run/);
  assert.match(jobOf('publish'), /needs: \[test,[^]*id-token: write[^]*node-version: 24/);
  assert.doesNotMatch(WORKFLOW, /secrets\./);
});

test("a command's package names its repository, and on Linux its C library", async (t) => {
  const folder = await scratch(t);
  await mkdir(join(folder, 'release'));
  await writeFile(join(folder, 'release/emochat'), '');
  const env = { ...process.env, CARGO_TARGET_DIR: folder, GITHUB_SERVER_URL: 'https://host.test', GITHUB_REPOSITORY: 'us/it' };
  await run(process.execPath, [join(ROOT, 'scripts/build-release.mjs'), 'command', '--out', folder], { env });
  const tarball = (await readdir(folder)).find((name) => name.endsWith('.tgz'));
  const { libc, repository } = JSON.parse((await run('tar', ['-xOf', join(folder, tarball), 'package/package.json'])).stdout);
  assert.deepEqual(libc, process.platform === 'linux' ? ['glibc'] : undefined);
  assert.equal(repository.url, 'git+https://host.test/us/it.git');
});

test('on Alpine the launcher names the C library, whether or not the command was installed', async (t) => {
  const cwd = await scratch(t);
  await copyFile(join(ROOT, 'pkg/node/command.js'), join(cwd, 'command.mjs'));
  const alpine = "Object.defineProperty(process, 'platform', { value: 'linux' }); process.report.getReport = () => ({ header: {} });";
  await writeFile(join(cwd, 'alpine.cjs'), alpine);
  const launch = (...flags) => run(process.execPath, [...flags, 'command.mjs'], { cwd });
  const failure = { code: 1, stderr: /needs glibc.*Alpine.*cargo install/ };
  await assert.rejects(launch(), { code: 1, stderr: new RegExp(`@emochat/${PLATFORM}, which is not installed`) });
  await assert.rejects(launch('--require', './alpine.cjs'), failure);

  // A missing interpreter fails as a missing glibc loader does.
  const installed = join(cwd, `node_modules/@emochat/linux-${process.arch}`);
  await mkdir(installed, { recursive: true });
  await writeFile(join(installed, 'emochat'), '#!/no/such/loader\n', { mode: 0o755 });
  await assert.rejects(launch('--require', './alpine.cjs'), failure);
});
