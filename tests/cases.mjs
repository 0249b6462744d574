// Runs cases.json, the one table that holds natively (native/cli_cases.rs), over HTTP and in a browser.
//
// A case names a `call`, its `input` (repeated `repeat` times) and its `options`, and has either the `error`
// code or what to `expect`: those fields must be equal, and others may be present. Names are snake_case.
// The calls of `together` must give the same results all at once as one at a time.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

const { model, cases, together } = JSON.parse(readFileSync(new URL('cases.json', import.meta.url), 'utf8'));

export const CASES_MODEL = model;

/** The parts of `actual` that `expected` has. */
function narrow(actual, expected) {
  if (typeof expected !== 'object' || typeof actual !== 'object' || actual === null) return actual;
  if (Array.isArray(actual)) return actual.map((item, index) => narrow(item, expected[index]));
  return Object.fromEntries(Object.keys(expected).map((key) => [key, narrow(actual[key], expected[key])]));
}

/** A result without what depends on the moment: its times, and how much of its prompt was cached. */
export function lasting(result) {
  return JSON.parse(JSON.stringify(result, (key, value) => (/(_ms|Ms)$|^cached_?tokens$/i.test(key) ? undefined : value)));
}

/**
 * Adds a subtest of `t` for each case. `call(name, input, options)` takes snake_case options, and resolves
 * to the snake_case result or to `{ error: { code } }`.
 */
export async function checkCases(t, call) {
  const run = ({ call: name, input, repeat, options = {} }) => call(name, repeat ? input.repeat(repeat) : input, options);
  for (const each of cases) {
    await t.test(each.name, async () => {
      const result = await run(each);
      assert.equal(result.error?.code, each.error, result.error?.message);
      if (!each.error) assert.deepEqual(narrow(result, each.expect), each.expect);
    });
  }
  await t.test('20 emo and 3 chat calls at once equal the same calls one at a time', async () => {
    const atOnce = await Promise.all(together.map(run));
    for (const [index, each] of together.entries()) {
      assert.equal(atOnce[index].source, 'model');
      assert.deepEqual(lasting(atOnce[index]), lasting(await run(each)));
    }
  });
}
