import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MODELS, ROOT } from './server.mjs';

export const run = promisify(execFile);
export const RELEASE = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, 'target'), 'release');

/** The JSON that the command line prints for the real model. */
export async function native(...words) {
  const { stdout } = await run(join(RELEASE, 'emochat'), [...words, '--json', '--model', join(MODELS, 'smollm2-135m')]);
  return JSON.parse(stdout);
}

/** Renames the keys of plain data, but not labels, which are the keys of `scores`. */
function rename(value, change) {
  if (Array.isArray(value)) return value.map((item) => rename(item, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [change(key), key === 'scores' ? item : rename(item, change)]),
  );
}

export const snakeCase = (value) =>
  rename(value, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
export const camelCase = (value) =>
  rename(value, (key) => key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()));
