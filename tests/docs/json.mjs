// Gives each json snippet to the reader of its format.
import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '../browser/support/native.mjs';
import { manifestOf } from '../browser/support/page.mjs';
import { EMOCHAT, workspace } from './workspace.mjs';

/** By the document's `format`. @type {Record<string, (document: any, cwd: string) => Promise<void>>} */
const READERS = {
  async 'emochat-pack'(manifest, cwd) {
    // The example's part does not exist, so real ones with the same fields take its place.
    const { parts } = manifestOf('tiny');
    assert.deepEqual(Object.keys(manifest.parts[0]), Object.keys(parts[0]));
    await writeFile(join(cwd, 'my-model/manifest.json'), JSON.stringify({ ...manifest, parts }));
    await run(EMOCHAT, ['emo', 'Hi', '--model', 'my-model'], { cwd });
  },

  async 'emochat-session'(session, cwd) {
    const file = join(cwd, 'session.json');
    await writeFile(file, JSON.stringify(session));
    await run(EMOCHAT, ['chat', 'Hi', '--session', file, '--max-tokens', '1', '--model', 'my-model'], { cwd });
    const { system, messages } = JSON.parse(await readFile(file, 'utf8'));
    assert.deepEqual([system, messages.slice(0, -2)], [session.system, session.messages]);
  },
};

/** @type {import('./docs.test.mjs').Runner} */
export async function runJson(t, { code }) {
  const document = JSON.parse(code);
  const read = READERS[document.format] ?? assert.fail(`json.mjs has no reader for the format ${document.format}.`);
  await read(document, await workspace(t));
}
