/** The short jobs on tables. Each has a worker to itself, so their memory goes when they end. */
import instantiate, * as bindings from '../../wasm/tables.js';
import { EmochatError, messageOf, type Failure } from '../errors.js';
import type { Table, TableMethods } from '../table-types.js';

type Handlers = {
  [M in keyof TableMethods]: (...request: Parameters<TableMethods[M]>) => Promise<ReturnType<TableMethods[M]>>;
};

export const tableHandlers: Handlers = {
  async readTable({ url, file, choices }) {
    const bytes = await bytesOf(file);
    const json = await run(url, () => bindings.readTable(bytes, file.name, toJson(choices)));
    return withoutNulls(JSON.parse(json)) as Table;
  },
  async writeTable({ url, file, choices, results, out }) {
    const bytes = await bytesOf(file);
    const written = await run(url, () => bindings.writeTable(bytes, file.name, toJson(choices), toJson(results), out));
    return new Blob([written as BlobPart]);
  },
  writeCsv: ({ url, header, rows }) => run(url, () => bindings.writeCsv(toJson([header, ...rows]))),
};

async function run<T>(url: string, call: () => T): Promise<T> {
  await instantiate({ module_or_path: url }).catch((thrown: unknown) => {
    throw new EmochatError('download_failed', `Could not load ${url} (${messageOf(thrown)}). Check the connection.`);
  });
  try {
    return call();
  } catch (thrown) {
    if (typeof thrown !== 'string') throw thrown;
    const { code, message } = JSON.parse(thrown) as Failure;
    throw new EmochatError(code, message);
  }
}

async function bytesOf(file: File): Promise<Uint8Array> {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new EmochatError('io', `${file.name} cannot be read. Choose it again.`);
  }
}

/** Rust refuses half an emoji, which an encoder turns into U+FFFD. */
function toJson(value: unknown): string {
  const mend = (text: string): string => text.replace(/\p{Surrogate}/gu, '\ufffd');
  return JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'string' ? mend(inner) : inner));
}

function withoutNulls(value: unknown): unknown {
  if (value === null || typeof value !== 'object') return value ?? undefined;
  if (Array.isArray(value)) return value.map(withoutNulls);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withoutNulls(inner)]));
}
