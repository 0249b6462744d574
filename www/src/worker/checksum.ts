/**
 * Checksums that follow a part in its cached file. SHA-256 has vouched for the part when they are made, so
 * they need only find damage on the disk, and they do that block by block, many times faster.
 */
import type { Part } from '../storage/models.js';

/** Small enough to stay in the CPU's cache from the read to the engine. */
export const BLOCK_BYTES = 1 << 20;
const SUMS_PER_BLOCK = 2;

/** Two running sums after Fletcher. They start from the part's hash, so a block is sound in its own place only. */
function sumsOf(part: Part, index: number, block: Uint8Array): [number, number] {
  const words = new Int32Array(block.buffer, block.byteOffset, block.length >> 2);
  let plain = (parseInt(part.sha256.slice(0, 8), 16) + index) | 0;
  let ordered = 0;
  for (const byte of block.subarray(words.byteLength)) plain = (Math.imul(plain, 257) + byte) | 0;
  for (let at = 0; at < words.length; at++) {
    plain = (plain + words[at]!) | 0;
    ordered = (((ordered << 5) | (ordered >>> 27)) + plain) | 0;
  }
  return [plain, ordered];
}

export function emptyChecksums(part: Part): Int32Array {
  return new Int32Array(Math.ceil(part.size / BLOCK_BYTES) * SUMS_PER_BLOCK);
}

export function checksumsOf(part: Part, bytes: Uint8Array): Int32Array {
  const checksums = emptyChecksums(part);
  for (let index = 0; index * BLOCK_BYTES < bytes.length; index++) {
    const block = bytes.subarray(index * BLOCK_BYTES, (index + 1) * BLOCK_BYTES);
    checksums.set(sumsOf(part, index, block), index * SUMS_PER_BLOCK);
  }
  return checksums;
}

export function isSound(part: Part, index: number, block: Uint8Array, checksums: Int32Array): boolean {
  return sumsOf(part, index, block).every((sum, at) => sum === checksums[index * SUMS_PER_BLOCK + at]);
}
