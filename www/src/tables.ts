/** The engine's reader and writer of tables, for the demo. Not part of the package. */
import { builds } from './page/assets.js';
import { requestOnce } from './page/connection.js';
import type { Table } from './protocol.js';

export type { Table };

export function readTable(file: File): Promise<Table> {
  return requestOnce('readTable', { builds: builds(), file });
}

export function writeCsv(header: string[], rows: string[][]): Promise<string> {
  return requestOnce('writeCsv', { builds: builds(), header, rows });
}
