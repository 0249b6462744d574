/** The values that are passed to and from src/wasm/tables/lib.rs. */

/** The visitor's choices, which override what the reader detects. */
export interface TableChoices {
  sheet?: string;
  /** The line of the header, or 0 if there is none. */
  headerLine?: number;
  encoding?: string;
}

export type LabelSource = 'model' | 'learned' | 'fallback' | 'checked';

export interface RowResult {
  label?: string;
  confidence?: number;
  source?: LabelSource;
  note?: string;
  /** A cell for each of `Added.kept`. */
  kept: string[];
  /** A label for each of `Added.aspects`: empty if the text does not speak of it, and null if the row was not read. */
  aspects: (string | null)[];
}

/** The columns that a download gains. */
export interface Added {
  /** The column of texts that the results are about. */
  column: number;
  /** Whether they take the place of the results that the file came with. */
  replaces: boolean;
  /** A name for each column of labels that others have replaced. */
  kept: string[];
  aspects: string[];
}

/** The results in a file that the app wrote. */
export interface Earlier {
  /** The column of texts that they are about, if the file shows it. */
  column?: number;
  /** Whether a label that was edited in a spreadsheet can be told from the model's. */
  showsEdits: boolean;
  labels: ({ label: string; confidence?: number; source: LabelSource } | undefined)[];
  /** Each aspect's name and cells. A row that was not read has none. */
  aspects: [string, (string | undefined)[]][];
}

/** The rows, divided by a column of dates or ratings. */
export interface Grouping {
  kind: 'month' | 'year' | 'rating';
  column: number;
  names: string[];
  ofRow: (number | undefined)[];
}

/** How some rows divide among the labels. The percentages add up to 100. */
export interface Tally {
  rows: number;
  counts: number[];
  percentages: number[];
}

export interface Table {
  header: string[];
  rows: string[][];
  textColumn?: number;
  labelColumn?: number;
  /** For each row, why it could not be read, if it could not. */
  problems: (string | undefined)[];
  /** What the reader detected about the file, for the visitor to check. */
  reading: {
    encoding?: string;
    isBeyondAscii: boolean;
    isLossy: boolean;
    hasBackslashEscapes: boolean;
    sheet?: string;
    sheets: string[];
    isGrid: boolean;
    headerLine?: number;
    titleRows: number;
    moreHeaderRows: number;
    strayQuoteLine?: number;
  };
  /** The line and the start of each row that could be the header. */
  firstRows: [number, string][];
  earlier?: Earlier;
  groupings: Grouping[];
  /** How many cells look like formulas, and so get a leading `'` in CSV or TSV. */
  formulaCells: number;
  /** The extension for writing the table in its original format. */
  extension: 'csv' | 'tsv' | 'xlsx' | 'json' | 'jsonl';
}

export interface Results {
  added: Added;
  rows: RowResult[];
}

/** In each request, `url` is the address of tables.wasm. */
export interface TableMethods {
  readTable(request: { url: string; file: File; choices: TableChoices }): Table;
  writeTable(request: { url: string; file: File; choices: TableChoices; out: string } & Results): Blob;
  writeCsv(request: { url: string; header: string[]; rows: string[][] }): string;
}
