// Runs the loops of ../core-limits.mjs, in a worker.
const SAMPLE_MS = 200;

/** @param {{ wasm: number[] }} options */
export async function open({ wasm }) {
  const { exports } = (await WebAssembly.instantiate(Uint8Array.from(wasm))).instance;
  // Untouched pages would all be one page of zeros, which a cache holds.
  new Uint8Array(exports.memory.buffer).fill(1);

  return {
    /**
     * Calls a second. Each is short, since a browser swaps in optimised code only between calls.
     * @param {string} name
     */
    rate(name) {
      const started = performance.now();
      let calls = 0;
      for (; performance.now() - started < SAMPLE_MS; calls++) exports[name]();
      return (1000 * calls) / (performance.now() - started);
    },
  };
}
