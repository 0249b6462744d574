// The benchmark's arithmetic, which every published figure goes through.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { meanKl } from '../../bench/page/divergence.mjs';

const MERGE = fileURLToPath(new URL('../../bench/merge.mjs', import.meta.url));
const LINE = { table: 'Speed', model: 'M', threads: 1, line: 'decode', better: 'higher', machine: 'here' };

const runs = (engine, values, more) => values.map((value) => ({ ...LINE, engine, ours: engine === 'us', value, ...more }));

/** The report's rows, from one file for each list of results. */
function report(t, ...files) {
  const folder = mkdtempSync(join(tmpdir(), 'emochat-bench-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const paths = files.map((results, index) => {
    const path = join(folder, `${index}.jsonl`);
    writeFileSync(path, results.map((result) => JSON.stringify(result)).join('\n'));
    return path;
  });
  return execFileSync(process.execPath, [MERGE, ...paths], { encoding: 'utf8' }).replace(/ +/g, ' ');
}

test('runs saved apart give medians, a ratio to the best peer, and the KL beside the speed', (t) => {
  const kl = { table: 'KL', model: 'M', engine: 'fast peer', line: 'KL, English', value: 0.25, machine: 'here' };
  const text = report(t, [...runs('slow peer', [5, 90, 6]), ...runs('fast peer', [10, 20])], runs('us', [60, 30, 33]), [
    ...runs('fast peer', [11]),
    kl,
  ]);
  assert.ok(text.includes('| decode | fast peer | 11.0 ±45% (3) | 3.00x |'), text);
  assert.ok(text.includes('| fast peer | 11.0 ±45% (3) | 0.250 |'), text);
});

test('where less is better, the lowest peer is the best', (t) => {
  const more = { better: 'lower' };
  const text = report(t, [...runs('a', [300], more), ...runs('b', [200], more), ...runs('us', [100], more)]);
  assert.ok(text.includes('| b | 200 (1) | 2.00x |'), text);
});

test('a bound is shown as one, until the line is measured', (t) => {
  const bounded = [...runs('peer', [10], { bound: true }), ...runs('us', [20])];
  assert.ok(report(t, bounded).includes('| under 10.0 | over 2.00x |'));
  assert.ok(report(t, bounded, runs('peer', [4])).includes('| 4.00 (1) | 5.00x |'));
});

test('the KL is from the reference, and a mean over positions', () => {
  const reference = Float32Array.of(0, 0, 1, 2);
  const logits = Float32Array.of(Math.log(9), 0, 101, 102);
  const first = 0.5 * Math.log(0.5 / 0.9) + 0.5 * Math.log(0.5 / 0.1);
  assert.ok(Math.abs(meanKl(reference, logits, 2) - first / 2) < 1e-6);
});
