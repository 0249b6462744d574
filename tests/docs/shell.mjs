// Runs sh snippets against the built command.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { findProgram } from '../browser/support/chromium.mjs';
import { host } from '../browser/support/page.mjs';
import { MODELS } from '../browser/support/server.mjs';
import { COMMANDS } from './not-run.mjs';
import { EMOCHAT, REAL_FOLDER, workspace } from './workspace.mjs';

/** With `emochat`, all that is on a snippet's PATH, so that none can install or publish anything. */
const PROGRAMS = ['cat', 'cp', 'curl', 'head', 'ls', 'mkdir'];
/** No snippet reaches the hub, so `index` finds its encoders where scripts/test-models.sh has left them. */
const { HF_HUB_CACHE = join(process.env.HF_HOME ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'huggingface'), 'hub') } =
  process.env;
const NEEDS_MINI = /^(npx )?emochat (aspects|themes|report) /m;
const PRELUDE = await readFile(new URL('prelude.sh', import.meta.url), 'utf8');

/** @type {(line: string) => boolean} */
const isRun = (line) => !Object.keys(COMMANDS).some((start) => line.startsWith(start));

/** @type {import('./docs.test.mjs').Runner} */
export async function runShell(t, { code }) {
  const folder = await workspace(t);
  const bin = join(folder, '.bin');
  await mkdir(bin);
  await symlink(EMOCHAT, join(bin, 'emochat'));
  for (const program of PROGRAMS) await symlink(findProgram(program), join(bin, program));

  const emptyHub = await host(t);
  const model = NEEDS_MINI.test(code) ? join(MODELS, 'emo-mini') : REAL_FOLDER;
  const env = { PATH: bin, HOME: folder, EMOCHAT_MODEL: model, HF_ENDPOINT: emptyHub.url, HF_HUB_CACHE };
  const script = PRELUDE + code.split('\n').filter(isRun).join('\n');
  // In a process group of its own, which a last job keeps alive until it is ended with the snippet's servers.
  const shell = spawn(findProgram('bash'), ['-c', `${findProgram('sleep')} 600 &\n${script}`], {
    cwd: folder,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = Promise.all([text(shell.stdout), text(shell.stderr)]);
  const [status] = await once(shell, 'exit', { signal: t.signal }).finally(() => process.kill(-shell.pid, 'SIGKILL'));
  assert.equal(status, 0, (await output).join('\n'));
}
