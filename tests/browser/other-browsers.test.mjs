// The main job in Firefox and WebKitGTK. The page posts its result, so no driver is needed.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { machine, tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { findProgram } from './support/chromium.mjs';
import { native } from './support/native.mjs';
import { host, REAL, until } from './support/page.mjs';
import { assertMainJob, mainJob } from './support/project.mjs';

const BROWSERS = {
  Firefox: (url, home) => [
    process.env.FIREFOX ?? findProgram('firefox-esr', 'firefox'),
    '--headless',
    '--no-remote',
    '--profile',
    home,
    url,
  ],
  WebKitGTK: (url) => [
    findProgram('xvfb-run'),
    '--auto-servernum',
    process.env.MINIBROWSER ?? `/usr/lib/${machine()}-linux-gnu/webkit2gtk-4.1/MiniBrowser`,
    url,
  ],
};

/** Runs the job, reloads, and runs it again. */
const SCRIPT = `${mainJob('/pkg/index.js', REAL)}
  const result = await outcome.catch((error) => ({ error: String(error) }));
  await fetch('/outcome', { method: 'POST', body: JSON.stringify({ ...result, isolated: crossOriginIsolated }) });
  if (!location.search) location.search = 'again';`;

for (const [name, command] of Object.entries(BROWSERS)) {
  test(`${name} gives the native build's answers, on two visits`, { timeout: 300_000 }, async (t) => {
    const server = await host(t, {
      isolated: true,
      files: { '/': `<!doctype html><script type="module">${SCRIPT}</script>` },
    });
    const home = await mkdtemp(join(tmpdir(), 'emochat-home-'));
    const [program, ...words] = command(`${server.url}/`, home);
    const browser = spawn(program, words, {
      detached: true,
      stdio: 'ignore',
      env: { ...process.env, HOME: home, TMPDIR: home },
    });
    const exited = once(browser, 'exit');
    t.after(async () => {
      if (browser.exitCode === null) process.kill(-browser.pid);
      await exited;
      await rm(home, { recursive: true, force: true, maxRetries: 10 });
    });

    const posted = () =>
      server.requests.filter((each) => each.path === '/outcome').map((each) => JSON.parse(each.body));
    await until(t, () => {
      assert.equal(browser.exitCode, null, `${[program, ...words].join(' ')} ended`);
      return posted().length === 2;
    });
    const { scores } = await native('emo', 'The battery died after two days');
    const { reply } = await native(
      'chat',
      'What is the capital of France?',
      '--temperature',
      '0',
      '--max-tokens',
      '12',
    );
    for (const outcome of posted()) {
      assertMainJob(outcome);
      t.diagnostic(JSON.stringify(outcome.info));
      assert.deepEqual([outcome.emotion.scores, outcome.streamed], [scores, reply]);
    }
    if (name === 'Firefox')
      assert.deepEqual(
        posted().map(({ info }) => [info.threads, info.cached]),
        [
          [2, false],
          [2, true],
        ],
      );
  });
}
