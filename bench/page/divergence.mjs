// The measure of tests/tools/unquantised.rs, for a page and for Node.

/** @param {Float32Array} logits */
function logSumExp(logits) {
  let largest = -Infinity;
  for (let index = 0; index < logits.length; index++) largest = Math.max(largest, logits[index]);
  let total = 0;
  for (let index = 0; index < logits.length; index++) total += Math.exp(logits[index] - largest);
  return largest + Math.log(total);
}

/**
 * The KL of the predicted distributions from the reference's, in nats, as a mean over the rows.
 * @type {(reference: Float32Array, logits: Float32Array, vocabulary: number) => number}
 */
export function meanKl(reference, logits, vocabulary) {
  if (logits.length !== reference.length) throw new Error(`Got ${logits.length} logits for ${reference.length}.`);
  let sum = 0;
  for (let start = 0; start < reference.length; start += vocabulary) {
    const [expected, actual] = [reference, logits].map((rows) => rows.subarray(start, start + vocabulary));
    const [expectedTotal, actualTotal] = [logSumExp(expected), logSumExp(actual)];
    for (let index = 0; index < vocabulary; index++) {
      const logP = expected[index] - expectedTotal;
      sum += Math.exp(logP) * (logP - (actual[index] - actualTotal));
    }
  }
  return sum / (reference.length / vocabulary);
}
