import type { Embedder } from '../search/index.js';
import { unsupported } from './refusal.js';

/** The part of transformers.js's Tensor that pages use to read embeddings. */
export class Tensor {
  constructor(
    readonly type: 'float32',
    readonly data: Float32Array,
    readonly dims: number[],
  ) {}

  get size(): number {
    return this.data.length;
  }

  tolist(): number[][] {
    const [rows = 0, width = 0] = this.dims;
    return Array.from({ length: rows }, (_, row) => [...this.data.subarray(row * width, (row + 1) * width)]);
  }
}

export function features(embedder: Embedder) {
  return async (texts: string | string[], { pooling, normalize }: { pooling?: string; normalize?: boolean } = {}): Promise<Tensor> => {
    if (pooling !== 'mean' || !normalize) throw unsupported("Anything but { pooling: 'mean', normalize: true }");
    const vectors = await embedder.embed([texts].flat());
    const width = vectors[0]?.length ?? 0;
    const data = new Float32Array(vectors.length * width);
    vectors.forEach((vector, row) => data.set(vector, row * width));
    return new Tensor('float32', data, [vectors.length, width]);
  };
}
