/** The reader and writer of tables, for the demo. They are a WebAssembly module of their own, fetched at first use. */
import { requestOnce } from './page/request-once.js';
import type { Results, Table, TableChoices } from './table-types.js';

export type * from './table-types.js';

export const moduleUrl = (): string => new URL('./tables.wasm', import.meta.url).href;

export function readTable(file: File, choices: TableChoices = {}): Promise<Table> {
  return requestOnce('readTable', { url: moduleUrl(), file, choices });
}

/** Writes the file as `readTable` read it, with a result for each row, in the format that the name `out` asks for. */
export function writeTable(file: File, choices: TableChoices, results: Results, out: string): Promise<Blob> {
  return requestOnce('writeTable', { url: moduleUrl(), file, choices, ...results, out });
}

export function writeCsv(header: string[], rows: string[][]): Promise<string> {
  return requestOnce('writeCsv', { url: moduleUrl(), header, rows });
}
