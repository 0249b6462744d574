/** @typedef {{ most: number, seconds: number }} Allowance What one engine may spend on one line. */

/**
 * Samples each contender in turn, round after round, so that a noisy minute hits them all.
 * Each gets one sample, and more while another should fit in its allowance.
 * @template Contender, Sample
 * @param {Contender[]} contenders
 * @param {Allowance} allowance
 * @param {(contender: Contender, round: number) => Promise<Sample>} sample
 * @returns {Promise<Sample[][]>} in the contenders' order
 */
export async function takeTurns(contenders, { most, seconds }, sample) {
  const turns = contenders.map((contender) => ({ contender, spent: 0, samples: /** @type {Sample[]} */ ([]) }));
  for (let round = 0; round < most; round++) {
    for (const turn of turns) {
      const taken = turn.samples.length;
      if (taken > 0 && turn.spent + turn.spent / taken > seconds) continue;
      const started = performance.now();
      turn.samples.push(await sample(turn.contender, round));
      turn.spent += (performance.now() - started) / 1000;
    }
  }
  return turns.map(({ samples }) => samples);
}

/**
 * Does untimed work for up to `width` items at once, in order.
 * @template Item
 * @param {Item[]} items
 * @param {number} width
 * @param {(item: Item) => Promise<unknown>} work
 */
export async function sideBySide(items, width, work) {
  const waiting = [...items];
  const lane = async () => {
    while (waiting.length > 0) await work(/** @type {Item} */ (waiting.shift()));
  };
  await Promise.all(Array.from({ length: Math.max(1, width) }, lane));
}

/** @type {(values: number[], fraction: number) => number} */
export function quantile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

/** @param {number[]} values */
export const median = (values) => quantile(values, 0.5);
