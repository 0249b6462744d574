import { EmochatError, type Classifier, type Emochat, type Emotion, type Example } from '../../src/index.js';
import type { Table } from '../../src/tables.js';

/** Enough to fill the engine's passes, and few enough that Stop loses only a moment's work. */
const ROWS_PER_CALL = 8;

/** Corrections are the odd cases by nature. Alone they would teach a classifier nothing of the plain ones. */
const EXAMPLES_PER_LABEL = 16;
/** The engine refuses to learn a label from fewer. */
const FEWEST_PER_LABEL = 2;

export interface Row {
  /** From 1, not counting the header. */
  readonly number: number;
  readonly cells: readonly string[];
  readonly text: string;
  /** What the model said, and the learned classifier that it used, if any. */
  result?: { emotion: Emotion; classifier?: Classifier };
  /** The label that the visitor chose or confirmed. */
  checked?: string;
  /** Why the reader or the engine refused this row. */
  problem?: string;
}

export function labelOf(row: Row): string | undefined {
  return row.checked ?? row.result?.emotion.label;
}

export function confidenceOf(row: Row): number | undefined {
  return row.checked === undefined ? row.result?.emotion.confidence : undefined;
}

/** One column of a file, and the labels that its rows have so far. */
export class Sheet {
  readonly rows: Row[];
  readonly labels = new Set<string>();
  classifier: Classifier | undefined;
  unsaved = false;

  constructor(
    readonly name: string,
    readonly table: Table,
    readonly column: number | undefined,
  ) {
    this.rows = table.rows.map((cells, index) => {
      const text = column === undefined ? '' : (cells[column] ?? '').trim();
      return { number: index + 1, cells, text, problem: table.problems[index] };
    });
  }

  /** The rows without a label from the newest classifier. */
  get pending(): Row[] {
    const isCurrent = ({ result }: Row): boolean => result !== undefined && result.classifier === this.classifier;
    return this.rows.filter((row) => row.text && !row.problem && row.checked === undefined && !isCurrent(row));
  }

  /** Gives a row the visitor's label, or with none hands it back to the model. */
  check(row: Row, label: string | undefined): void {
    row.checked = label;
    this.unsaved = true;
  }

  async label(engine: Emochat, signal: AbortSignal, onProgress: (done: number, total: number) => void): Promise<void> {
    const { pending, classifier } = this;
    // Through its file, because the engine that learned it may have been replaced since.
    const learned = classifier && (await engine.classifier(classifier.export()));
    const options = { signal, priority: 'background' } as const;
    const labelRows = async (rows: Row[]): Promise<void> => {
      const texts = rows.map((row) => row.text);
      try {
        const emotions = await (learned ? learned.classifyBatch(texts, options) : engine.emoBatch(texts, options));
        emotions.forEach((emotion, index) => this.#record(rows[index] as Row, emotion, classifier));
      } catch (error) {
        // One bad cell fails its whole batch. Find it, and let it say why in its own row.
        if (!(error instanceof EmochatError && ['input_too_large', 'empty_input'].includes(error.code))) throw error;
        if (rows.length === 1) (rows[0] as Row).problem = error.message;
        else for (const row of rows) await labelRows([row]);
      }
    };
    for (let done = 0; done < pending.length; done += ROWS_PER_CALL) {
      onProgress(done, pending.length);
      await labelRows(pending.slice(done, done + ROWS_PER_CALL));
    }
  }

  /** Every checked row, topped up for each label from the surer half of the model's own answers. */
  lesson(): { own: Example[]; sure: Example[] } {
    const own: Example[] = [];
    const sure: Example[] = [];
    for (const label of this.labels) {
      const rows = this.rows.filter((row) => labelOf(row) === label);
      const checked = rows.filter((row) => row.checked !== undefined);
      const guessed = rows
        .filter((row) => row.checked === undefined && row.result?.emotion.source === 'model')
        .sort((a, b) => (confidenceOf(b) ?? 0) - (confidenceOf(a) ?? 0));
      const surerHalf = Math.max(Math.ceil(guessed.length / 2), FEWEST_PER_LABEL - checked.length);
      const wanted = Math.min(Math.max(0, EXAMPLES_PER_LABEL - checked.length), surerHalf);
      for (const { text } of checked) own.push({ text, label });
      for (const { text } of guessed.slice(0, wanted)) sure.push({ text, label });
    }
    return { own, sure };
  }

  /** The file's own rows and columns, and four more. */
  output(): { header: string[]; rows: string[][] } {
    const header = [...this.table.header];
    for (const name of ['label', 'confidence', 'source', 'note']) {
      let free = name;
      while (header.some((taken) => taken.toLowerCase() === free)) free = `emo_${free}`;
      header.push(free);
    }
    const rows = this.rows.map((row) => [
      ...row.cells,
      labelOf(row) ?? '',
      confidenceOf(row)?.toFixed(3) ?? '',
      sourceOf(row),
      noteOn(row),
    ]);
    return { header, rows };
  }

  #record(row: Row, emotion: Emotion, classifier: Classifier | undefined): void {
    row.result = { emotion, classifier };
    for (const label of Object.keys(emotion.scores)) this.labels.add(label);
    this.unsaved = true;
  }
}

function sourceOf({ checked, result }: Row): string {
  if (checked !== undefined) return 'checked';
  if (result?.classifier && result.emotion.source === 'model') return 'learned';
  return result?.emotion.source ?? '';
}

function noteOn({ checked, result, problem, text }: Row): string {
  if (checked !== undefined) return '';
  if (result) return result.emotion.truncated ? 'only the start and end of this long text were read' : '';
  return problem ?? (text ? 'not labelled yet' : 'no text');
}
