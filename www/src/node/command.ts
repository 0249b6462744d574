#!/usr/bin/env node
/** `npx emochat`: runs the native command from this platform's package, as if it had been called itself. */
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { isatty } from 'node:tty';

const PACKAGE = `@emochat/${process.platform}-${process.arch}`;

function fail(cause: string): never {
  console.error(`emochat: ${cause} On any platform, \`cargo install --path .\` in emochat's source builds the command.`);
  process.exit(1);
}

/** Node names the C library only in its report, which is slow to make. So this is asked only after a failure. */
function failWithoutGlibc(): void {
  if (process.platform !== 'linux') return;
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  if (header.glibcVersionRuntime) return;
  fail('The command needs glibc, and this Linux has another C library, as Alpine has musl. The JavaScript API works here.');
}

function program(): string {
  try {
    return createRequire(import.meta.url).resolve(`${PACKAGE}/emochat${process.platform === 'win32' ? '.exe' : ''}`);
  } catch {
    failWithoutGlibc();
    return fail(`The command is in the package ${PACKAGE}, which is not installed. Install without --omit=optional.`);
  }
}

const child = spawn(program(), process.argv.slice(2), { stdio: 'inherit' });
child.on('error', ({ message }) => {
  // Some package managers install a package whatever its `libc` says.
  failWithoutGlibc();
  fail(`The command of ${PACKAGE} does not run here (${message}).`);
});
child.on('exit', (status, signal) => process.exit(status ?? 128 + constants.signals[signal!]));
for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to both processes, and a second one would cut the server's shutdown short.
process.on('SIGINT', () => [0, 1, 2].some(isatty) || child.kill('SIGINT'));
