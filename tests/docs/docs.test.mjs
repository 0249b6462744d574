// Runs every snippet of the README and of each page under docs/.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { runHeaders, runMarkup, runScript, runStyle } from './browser.mjs';
import { runJson } from './json.mjs';
import { isForNode, runInNode } from './node.mjs';
import { COMMANDS, KINDS } from './not-run.mjs';
import { runComponent } from './react.mjs';
import { runRust } from './rust.mjs';
import { withChecks } from './script.mjs';
import { runShell } from './shell.mjs';
import { closeSite } from './site.mjs';
import { allSnippets, snippetsOf } from './snippets.mjs';

/** @typedef {import('./snippets.mjs').Snippet} Snippet */
/** @typedef {(t: import('node:test').TestContext, snippet: Snippet) => Promise<void>} Runner */

/** @type {Record<string, Runner>} */
const RUNNERS = {
  css: runStyle,
  html: runMarkup,
  http: runHeaders,
  js: (t, snippet) => (isForNode(snippet.code) ? runInNode : runScript)(t, snippet),
  json: runJson,
  rust: runRust,
  sh: runShell,
  tsx: runComponent,
};
const SNIPPETS = allSnippets();

after(closeSite);

for (const snippet of SNIPPETS.filter(({ kind }) => !(kind in KINDS))) {
  const { page, line, kind } = snippet;
  test(`${page}:${line} (${kind})`, { timeout: 180_000 }, (t) => {
    assert.ok(kind in RUNNERS, `Nothing runs ${kind} snippets. Add a runner, or give the reason in not-run.mjs.`);
    return RUNNERS[kind](t, snippet);
  });
}

test('all that is excused from running is still in the manual', () => {
  const lines = SNIPPETS.flatMap(({ code }) => code.split('\n'));
  const commands = Object.keys(COMMANDS).filter((start) => !lines.some((line) => line.startsWith(start)));
  const kinds = Object.keys(KINDS).filter((kind) => !SNIPPETS.some((snippet) => snippet.kind === kind));
  assert.deepEqual([...commands, ...kinds], []);
});

test('a snippet is found however it is fenced', () => {
  const markdown = '```js\na\n```\n- item\n  ~~~toml\n  b\n  ~~~\n```\nAge: 1\n```\n````\n```\n````\n```sh\nunclosed\n';
  assert.deepEqual(
    snippetsOf('page', markdown).map(({ line, kind, code }) => [line, kind, code]),
    [
      [1, 'js', 'a\n'],
      [5, 'toml', 'b\n'],
      [8, 'http', 'Age: 1\n'],
      [11, 'unnamed', '```\n'],
      [14, 'sh', 'unclosed\n'],
    ],
  );
});

test('a script fails on a result other than the one shown, or on a field that does not exist', async () => {
  const run = (/** @type {string} */ code) => import(`data:text/javascript,${encodeURIComponent(withChecks(code))}`);
  await run("await { label: 'a', score: 1 };  // { label: 'a', score, … }");
  await assert.rejects(run("await { label: 'b' };  // { label: 'a', … }"), /label is "b"/);
  await assert.rejects(run("console.log('b'); // 'a'"), /it is "b"/);
  await assert.rejects(run('const { classifier, accuracy } = { accuracy: 1 };'), /classifier is undefined/);
});
