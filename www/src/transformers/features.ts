import type { Embedder } from '../search/index.js';
import { unsupported } from './refusal.js';

type ItemOf<List> = List extends (infer Item)[] ? Item : never;

/** The part of transformers.js's Tensor that pages use to read embeddings. `List` is what `tolist` gives. */
export class Tensor<List = number[][]> {
  /** A negative index counts from the end. */
  readonly [index: number]: Tensor<ItemOf<List>>;

  constructor(
    readonly type: 'float32',
    readonly data: Float32Array,
    readonly dims: number[],
  ) {
    const isIndex = (key: string | symbol): boolean => typeof key === 'string' && /^-?\d+$/.test(key);
    return new Proxy(this, { get: (own, key): unknown => (isIndex(key) ? rowOf(own, Number(key)) : Reflect.get(own, key)) });
  }

  get size(): number {
    return this.data.length;
  }

  /** Yields the rows of a matrix, and the numbers of a vector. */
  *[Symbol.iterator](): Generator<ItemOf<List> extends number ? number : Tensor<ItemOf<List>>> {
    for (let index = 0; index < (this.dims[0] ?? 0); index++) yield (this.dims.length > 1 ? this[index] : this.data[index]) as never;
  }

  item(): number {
    if (this.size !== 1) throw new RangeError(`A tensor of ${this.size} elements is not one number.`);
    return this.data[0]!;
  }

  tolist(): List {
    if (this.dims.length === 0) return this.item() as List;
    return Array.from(this as Iterable<number | Tensor>, (row) => (typeof row === 'number' ? row : row.tolist())) as List;
  }

  /** There is nothing to free. */
  dispose(): void {}
}

function rowOf({ type, data, dims: [rows = 0, ...dims] }: Pick<Tensor, 'type' | 'data' | 'dims'>, index: number): Tensor {
  if (index < -rows || index >= rows) throw new RangeError(`The index ${index} is outside a dimension of size ${rows}.`);
  const width = data.length / rows;
  const start = (index < 0 ? index + rows : index) * width;
  return new Tensor(type, data.subarray(start, start + width), dims);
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
