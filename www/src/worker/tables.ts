/** Reads and writes tables. Each job has a worker to itself, so its memory is freed when it ends. */
import instantiate, * as bindings from '../../wasm/tables.js';
import { EmochatError } from '../errors.js';
import type { Table, TableMethods } from '../table-types.js';
import type { Handlers } from './serve.js';
import { loadModule } from './wasm.js';

export const tableHandlers: Handlers<keyof TableMethods> = {
  async readTable({ url, file, choices }) {
    const bytes = await bytesOf(file);
    await loadModule(instantiate, url);
    return withoutNulls(bindings.readTable(bytes, file.name, choices)) as Table;
  },
  async writeTable({ url, file, choices, added, rows, out }) {
    const bytes = await bytesOf(file);
    await loadModule(instantiate, url);
    return new Blob([bindings.writeTable(bytes, file.name, choices, added, rows, out) as BlobPart]);
  },
  async writeCsv({ url, header, rows }) {
    await loadModule(instantiate, url);
    return bindings.writeCsv([header, ...rows]);
  },
};

async function bytesOf(file: File): Promise<Uint8Array> {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new EmochatError('io', `${file.name} cannot be read. Choose it again.`);
  }
}

function withoutNulls(value: unknown): unknown {
  if (value === null || typeof value !== 'object') return value ?? undefined;
  if (Array.isArray(value)) return value.map(withoutNulls);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withoutNulls(inner)]));
}
