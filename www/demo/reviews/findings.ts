import { toneOf } from '../../src/elements/mood.js';
import type { Emochat, Theme } from '../../src/index.js';
import { inBatches, type OnProgress } from './batches.js';
import type { Row } from './row.js';

/** An aspect's labels. They are held by their index here, which is the same in every language. */
export const SIDES = ['positive', 'neutral', 'negative'] as const;
/** The side of a row that does not speak of an aspect. */
const NOT_SPOKEN = -1;

interface Opinion {
  side: number;
  /** The words that say so. An opinion that came with the file has none until its row is read again. */
  quote?: string;
  /** Whether its side came with the file. That may be an edit, so the model never replaces it. */
  isFromFile?: boolean;
}

export const sideOf = (label: string): number => (SIDES as readonly string[]).indexOf(toneOf(label));

/** What the rows say about each aspect, and their themes. */
export class Findings {
  aspects: string[];
  themes: Theme[] | undefined;
  readonly #rows: Row[];
  /** By aspect, then by row. An aspect that is dropped stays here, in case it is typed again. */
  readonly #opinions = new Map<string, (Opinion | undefined)[]>();
  /** The aspects that each row was last read for, in one string. */
  readonly #readFor = new Map<Row, string>();
  readonly #onChange: () => void;

  /** `earlier` has the aspects that came with the file, with their cells. */
  constructor(rows: Row[], earlier: [string, (string | undefined)[]][], onChange: () => void) {
    this.#rows = rows;
    this.#onChange = onChange;
    for (const [aspect, cells] of earlier) {
      const opinions = cells.map((cell) => (cell === undefined ? undefined : { side: sideOf(cell), isFromFile: true }));
      this.#opinions.set(aspect, opinions);
    }
    this.aspects = [...this.#opinions.keys()];
  }

  /** The rows that the model can read. */
  get readable(): Row[] {
    return this.#rows.filter((row) => row.text && !row.problem);
  }

  opinion(aspect: string, row: Row): Opinion | undefined {
    return this.#opinions.get(aspect)?.[row.number - 1];
  }

  /** Each row's side on an aspect. */
  sides(aspect: string): Int32Array {
    return Int32Array.from(this.#rows, (row) => this.opinion(aspect, row)?.side ?? NOT_SPOKEN);
  }

  /** How many rows speak of any aspect. */
  countSpoken(): number {
    const speaks = (row: Row, aspect: string): boolean => (this.opinion(aspect, row)?.side ?? NOT_SPOKEN) !== NOT_SPOKEN;
    return this.#rows.filter((row) => this.aspects.some((aspect) => speaks(row, aspect))).length;
  }

  /** An aspect's cell in a download, or null if the row is still to be read. */
  cell(aspect: string, row: Row, names: string[]): string | null {
    const opinion = this.opinion(aspect, row);
    if (opinion) return names[opinion.side] ?? '';
    return row.text && !row.problem ? null : '';
  }

  /** Aspects compete for a text's words, so a row is read again whenever the list differs from the one it was read for. */
  async findAspects(aspects: string[], engine: Emochat, signal: AbortSignal, onProgress: OnProgress): Promise<void> {
    const asked = aspects.join('\n');
    const read = async (rows: Row[]): Promise<void> => {
      const texts = rows.map((row) => row.text);
      const results = await engine.aspectsBatch(texts, { aspects, signal, priority: 'background' });
      // Only now is it known that this model can find aspects.
      this.aspects = aspects;
      for (const aspect of aspects) {
        const opinions = this.#opinions.get(aspect) ?? this.#rows.map(() => undefined);
        this.#opinions.set(aspect, opinions);
        rows.forEach((row, index) => {
          const { label = '', quote = '' } = results[index]?.find((found) => found.aspect === aspect) ?? {};
          const had = opinions[row.number - 1];
          opinions[row.number - 1] = had?.isFromFile ? { ...had, quote } : { side: sideOf(label), quote };
        });
      }
      for (const row of rows) this.#readFor.set(row, asked);
      this.#onChange();
    };
    const pending = this.readable.filter((row) => this.#readFor.get(row) !== asked);
    await inBatches(pending, read, onProgress);
    this.aspects = aspects;
  }

  async findThemes(engine: Emochat, signal: AbortSignal, onProgress: OnProgress): Promise<void> {
    const texts = this.#rows.map((row) => (row.problem ? '' : row.text));
    this.themes ??= await engine.themes(texts, {
      signal,
      priority: 'background',
      onProgress: ({ done, total }) => onProgress(done, total),
    });
  }
}
