import type { RowResult } from '../../src/tables.js';
import type { Label } from './labels.js';

/** A classifier's file, and the sheet's label for each of its own, in their order. */
export interface Learned {
  readonly file: string;
  readonly labels: ReadonlyMap<string, Label>;
}

interface Guess {
  /** The labels with their scores, likeliest first. A guess that came with the file has only one. */
  ranked: (readonly [Label, number | undefined])[];
  source: Exclude<RowResult['source'], 'checked' | undefined>;
  truncated?: boolean;
  /** The classifier that made it, if any did since the file was opened. */
  by?: Learned;
}

export interface Row {
  /** From 1, not counting the header. */
  readonly number: number;
  readonly cells: readonly string[];
  readonly text: string;
  /** What the model said. */
  guess?: Guess;
  /** The label that the visitor chose or confirmed. */
  checked?: Label;
  /** Why the reader or the engine refused this row. */
  problem?: { kind: 'unreadableRow' | 'tooLong' | 'noText'; message: string };
}
