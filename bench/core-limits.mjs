// The most that wasm gets out of these cores: multiply-adds in registers, and bytes from memory.
import binaryen from 'binaryen';
import { openSite } from './browser.mjs';

/** Enough independent sums to hide the instructions' latency, and few enough to stay in registers. */
const SUMS = Array.from({ length: 12 }, (_, index) => `$sum${index}`);
const STEPS = 500_000;
/** As large as the model's weights, and far larger than any cache. */
const BYTES = 384 << 20;
const SAMPLES = 4;

/** @type {(name: string, count: number, stride: number, body: string[]) => string} */
function loop(name, count, stride, body) {
  return `(func (export "${name}") (local $at i32) (local $weights v128)
    ${SUMS.map((sum) => `(local ${sum} v128)`).join(' ')}
    (local.set $weights (v128.load (i32.const 0)))
    ${SUMS.map((sum, index) => `(local.set ${sum} (v128.load (i32.const ${16 * index})))`).join('\n')}
    (loop $next
      ${body.join('\n')}
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const ${stride}))) (i32.const ${count}))))
    ${SUMS.map((sum, index) => `(v128.store (i32.const ${16 * index}) (local.get ${sum}))`).join('\n')})`;
}

/** Each sum is also an operand of its next product, so that none can be hoisted out of the loop. */
const dotLoop = (/** @type {string} */ name, /** @type {(sum: string) => string} */ step) =>
  loop(
    name,
    STEPS,
    1,
    SUMS.map((sum) => `(local.set ${sum} ${step(`(local.get ${sum})`)})`),
  );

/** Reads all of memory as this many sequential streams, a cache line of each at a time. @param {number} streams */
function readLoop(streams) {
  const loads = Array.from({ length: 4 * streams }, (_, index) => {
    const offset = Math.floor(index / 4) * (BYTES / streams) + 16 * (index % 4);
    const sum = SUMS[index % SUMS.length];
    return `(local.set ${sum} (i32x4.add (local.get ${sum}) (v128.load offset=${offset} (local.get $at))))`;
  });
  return loop(`read${streams}`, BYTES / streams, 64, loads);
}

function assemble() {
  const pairsOf = (/** @type {string} */ sum) => `(i16x8.relaxed_dot_i8x16_i7x16_s ${sum} (local.get $weights))`;
  const module = binaryen.parseText(`(module (memory (export "memory") ${BYTES >> 16})
    ${dotLoop('simd128', (sum) => `(i32x4.add ${sum} (i32x4.dot_i16x8_s ${sum} (local.get $weights)))`)}
    ${dotLoop('relaxed', (sum) => `(i32x4.relaxed_dot_i8x16_i7x16_add_s ${sum} (local.get $weights) ${sum})`)}
    ${dotLoop('pairs', (sum) => `(i32x4.add ${sum} (i32x4.dot_i16x8_s ${pairsOf(sum)} (local.get $weights)))`)}
    ${readLoop(1)} ${readLoop(3)} ${readLoop(6)})`);
  return [...module.emitBinary()];
}

/**
 * The best of a few samples on `threads` cores at once: multiply-adds a second by build, and bytes a second.
 * @type {(threads: number) => Promise<{ simd128: number, relaxed: number, bytes: number }>}
 */
export async function measureCoreLimits(threads) {
  const probe = { name: 'probe', page: { module: '/page/probe.mjs', needsWorker: true } };
  const site = await openSite();
  try {
    const tabs = await Promise.all(Array.from({ length: threads }, site.openTab));
    const wasm = assemble();
    for (const tab of tabs) await tab.load(probe, { wasm });
    /** @param {string[]} names */
    const best = async (...names) => {
      let most = 0;
      for (let sample = 0; sample < SAMPLES; sample++) {
        for (const name of names) {
          const rates = await Promise.all(tabs.map((tab) => tab.call('rate', name)));
          most = Math.max(
            most,
            rates.reduce((sum, rate) => sum + rate),
          );
        }
      }
      return most;
    };
    return {
      simd128: (await best('simd128')) * STEPS * SUMS.length * 8,
      relaxed: (await best('relaxed', 'pairs')) * STEPS * SUMS.length * 16,
      bytes: (await best('read1', 'read3', 'read6')) * BYTES,
    };
  } finally {
    await site.close();
  }
}
