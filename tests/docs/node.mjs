// Runs the js snippets that are written for Node, beside a server of their own.
import { run } from '../browser/support/native.mjs';
import { ROOT } from '../browser/support/server.mjs';
import { serverFor } from '../server/support.mjs';
import { withChecks } from './script.mjs';
import { REAL_FOLDER } from './workspace.mjs';

/** @type {(code: string) => boolean} */
export const isForNode = (code) => /\bprocess\.|'node:/.test(code);

/** @type {import('./docs.test.mjs').Runner} */
export async function runInNode(t, { code }) {
  const server = await serverFor(t, REAL_FOLDER);
  const local = code.replace(/https?:\/\/[\w.:-]+/g, server.url).replace("'./model'", JSON.stringify(REAL_FOLDER));
  const script = withChecks(local);
  await run(process.execPath, ['--input-type=module', '--eval', script], { cwd: ROOT, signal: t.signal });
}
