import * as ort from '/peers/onnxruntime-web/dist/ort.wasm.min.mjs';
import { readStored } from './storage.mjs';

export const { Tensor } = ort;

/**
 * A session on the CPU-only build of onnxruntime-web, which is its smallest.
 * @param {string} folder
 * @param {number} threads
 */
export async function openSession(folder, threads, graph = 'model.onnx') {
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create(await readStored(`${folder}/${graph}`), {
    executionProviders: ['wasm'],
    graphOptimizationLevel: 'all',
    externalData: [{ path: 'model.onnx.data', data: await readStored(`${folder}/model.onnx.data`) }],
  });
  if (ort.env.wasm.numThreads !== threads) throw new Error(`onnxruntime-web did not start ${threads} threads.`);
  return session;
}

/** @param {number[]} values */
export function int64Row(values) {
  return new Tensor('int64', BigInt64Array.from(values, BigInt), [1, values.length]);
}

/** @param {Float32Array} values */
export function indexOfLargest(values) {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}
