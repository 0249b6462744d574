/** @typedef {(method: string, argument?: unknown) => Promise<any>} Call */

/**
 * Opens the engine in `module`, in a worker unless it starts its own.
 * @param {{ module: string, needsWorker?: boolean }} options Handed on to the module's `open`.
 * @returns {Promise<Call>}
 */
export async function openEngine(options) {
  if (!options.needsWorker) {
    const engine = await (await import(options.module)).open(options);
    return (method, argument) => engine[method](argument);
  }
  const worker = new Worker(new URL('worker.mjs', import.meta.url), { type: 'module' });
  /** @type {Call} */
  const call = (method, argument) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.value));
      worker.onerror = (event) => reject(new Error(event.message));
      worker.postMessage({ method, argument });
    });
  await call('open', options);
  return call;
}
