// Compiles rust snippets against the built library, and runs them.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { RELEASE, run } from '../browser/support/native.mjs';
import { ROOT } from '../browser/support/server.mjs';
import { workspace } from './workspace.mjs';

/** Asks for what scripts/test-models.sh has built, so that Cargo only names the files. @type {() => Promise<string>} */
async function library() {
  const words = ['build', '--locked', '--release', '--bins', '--examples', '--message-format=json'];
  const { stdout } = await run('cargo', words, { cwd: ROOT, maxBuffer: Infinity });
  const messages = stdout.trim().split('\n');
  const files = messages.flatMap((message) => JSON.parse(message).filenames ?? []);
  return files.find((file) => /libemochat(-\w+)?\.rlib$/.test(file));
}

/** @type {import('./docs.test.mjs').Runner} */
export async function runRust(t, { code }) {
  const cwd = await workspace(t);
  const main = `fn main() -> Result<(), Box<dyn std::error::Error>> {\n${code}Ok(())\n}\n`;
  await writeFile(join(cwd, 'snippet.rs'), code.includes('fn main(') ? code : main);
  const crates = ['--extern', `emochat=${await library()}`, '-L', `dependency=${join(RELEASE, 'deps')}`];
  await run('rustc', ['--edition=2024', 'snippet.rs', ...crates], { cwd });
  await run(join(cwd, 'snippet'), [], { cwd, signal: t.signal });
}
