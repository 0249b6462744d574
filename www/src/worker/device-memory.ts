/** Tells the engine how much memory there is, so that it can refuse a model before its download. */
import type { Bindings } from './runtime.js';

let pageBytes = Infinity;

/** Records the most that the wasm memory was allowed to grow to. */
export function notePageBytes(bytes: number): void {
  pageBytes = bytes;
}

export function checkRoomFor(modelBytes: number, { checkModelSize }: Bindings): void {
  // Only Chromium tells, in GiB and rounded to a power of two. Node has no `navigator` before version 21.
  const { deviceMemory = Infinity } = (globalThis.navigator as { deviceMemory?: number } | undefined) ?? {};
  checkModelSize(modelBytes, deviceMemory * 2 ** 30, pageBytes);
}
