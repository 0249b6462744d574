import type { Classifier, Emochat, Emotion } from '../../src/index.js';
import type { Earlier, Results, RowResult, Table, TableChoices } from '../../src/tables.js';
import { inBatches, type OnProgress } from './batches.js';
import { Findings } from './findings.js';
import { areBuiltIn, isTopic, Labels, type Label } from './labels.js';
import type { Learned, Row } from './row.js';

/** Each step holds a label for every row, so only this many can be undone. */
const UNDO_STEPS = 20;

/** A file, and how it was read. */
export interface Opened {
  file: File;
  choices: TableChoices;
  table: Table;
}

/** A step that relabels many rows at once. */
export interface Change {
  readonly kind: 'learn' | 'classifier' | 'remove';
  /** Each row's label before it. */
  readonly before: (Label | undefined)[];
  /** Labels that it replaced, which the download keeps in a column with this name. */
  readonly kept?: KeptColumn;
  readonly undo: () => void;
}

interface KeptColumn {
  readonly name: string;
  readonly labels: (Label | undefined)[];
}

/** The model's likeliest label among those that have not been removed. */
function guessOf(row: Row): Label | undefined {
  return row.guess?.ranked.find(([label]) => !label.removed)?.[0];
}

export function labelOf(row: Row): Label | undefined {
  return row.checked ?? guessOf(row);
}

/** Where a likelier label was removed, the rest share its score. */
export function confidenceOf({ checked, guess }: Row): number | undefined {
  if (checked || !guess) return undefined;
  const [first] = guess.ranked;
  if (!first?.[0].removed) return first?.[1];
  const scores = guess.ranked.filter(([label]) => !label.removed).map(([, score = 0]) => score);
  return scores[0] ? scores[0] / scores.reduce((sum, score) => sum + score) : undefined;
}

/** One column of a file, and the labels and findings that its rows have so far. */
export class Sheet {
  readonly rows: Row[];
  readonly labels = new Labels();
  readonly findings: Findings;
  /** The results that came with the file, if they are about this column. */
  readonly earlier: Earlier | undefined;
  unsavedLabels = false;
  unsavedClassifier = false;
  #learned: Learned | undefined;
  #changes: Change[] = [];
  #kept: KeptColumn[] = [];

  constructor(
    readonly opened: Opened,
    readonly column: number | undefined,
  ) {
    const { rows, problems, earlier } = opened.table;
    // Where the file does not show whose results it holds, they go to the first column that is picked.
    if (earlier) earlier.column ??= column;
    this.earlier = column !== undefined && earlier?.column === column ? earlier : undefined;
    this.rows = rows.map((cells, index) => {
      const text = column === undefined ? '' : (cells[column] ?? '').trim();
      const message = problems[index];
      const row: Row = { number: index + 1, cells, text };
      if (message) row.problem = { kind: 'unreadableRow', message };
      const had = this.earlier?.labels[index];
      if (had?.source === 'checked') row.checked = this.labels.add(had.label);
      else if (had) row.guess = { ranked: [[this.labels.add(had.label), had.confidence]], source: had.source };
      return row;
    });
    this.findings = new Findings(this.rows, this.earlier?.aspects ?? [], () => (this.unsavedLabels = true));
  }

  /** The rows without an answer from the newest classifier. */
  get pending(): Row[] {
    const isCurrent = (row: Row): boolean => guessOf(row) !== undefined && row.guess?.by === this.#learned;
    return this.rows.filter((row) => row.text && !row.problem && !row.checked && !isCurrent(row));
  }

  /** False too once a label of the classifier is removed, until the next one is learned. */
  get hasClassifier(): boolean {
    return this.#learned !== undefined && [...this.#learned.labels.values()].every((label) => !label.removed);
  }

  /** The file of the classifier that labels the unchecked rows, if there is one. */
  get classifierFile(): string | undefined {
    return this.#learned?.file;
  }

  get lastChange(): Change | undefined {
    return this.#changes.at(-1);
  }

  /** The rows that the last change gave another label. */
  get changed(): Row[] {
    return this.rows.filter((row) => this.labelBefore(row));
  }

  /** The label that the last change took from a row, if it did. */
  labelBefore(row: Row): Label | undefined {
    const before = this.lastChange?.before[row.number - 1];
    return row.checked || before === labelOf(row) ? undefined : before;
  }

  /** Whether the classifier can give this label. */
  knows(label: Label): boolean {
    return [...(this.#learned?.labels.values() ?? [])].includes(label);
  }

  /** Gives a row the visitor's label, or with none hands it back to the model. */
  check(row: Row, label: Label | undefined): void {
    row.checked = label;
    this.unsavedLabels = true;
  }

  /** Takes over the visitor's own labels from another reading of the same rows. */
  copyChecks({ rows, labels }: Sheet): void {
    for (const { name, isTyped } of labels.list) if (isTyped) this.labels.add(name).isTyped = true;
    rows.forEach(({ checked }, index) => checked && this.check(this.rows[index] as Row, this.labels.add(checked.name)));
  }

  rename(label: Label, name: string): void {
    label.name = name;
    this.unsavedLabels ||= this.rows.some((row) => labelOf(row) === label);
    this.unsavedClassifier ||= this.knows(label);
  }

  /** Its rows take their next likeliest label. */
  remove(label: Label): void {
    const { unsavedClassifier } = this;
    const before = this.rows.map(labelOf);
    const restoreChecks = this.#uncheck([label]);
    label.removed = true;
    this.unsavedClassifier &&= this.hasClassifier;
    const undo = (): void => {
      label.removed = false;
      restoreChecks();
      this.unsavedClassifier ||= unsavedClassifier;
    };
    this.#note({ kind: 'remove', before, undo });
  }

  /** Makes a classifier that was just learned label the unchecked rows. The `replaced` labels leave even checked ones. */
  useLearned(classifier: Classifier, taught: ReadonlyMap<string, Label>, replaced: Label[]): void {
    this.#use('learn', this.labels.list, { file: classifier.export(), labels: taught }, replaced);
    this.unsavedClassifier = true;
  }

  /** The same for a classifier from a file. It replaces the sentiments, or the topics, if it shares none of them. */
  useOpened(classifier: Classifier): void {
    const had = this.labels.list;
    const labels = new Map(classifier.labels.map((name) => [name, this.labels.add(name)]));
    const shared = had.filter((label) => [...labels.values()].includes(label));
    const replaced = had.filter((label) => !shared.some((other) => isTopic(other) === isTopic(label)));
    this.#use('classifier', had, { file: classifier.export(), labels }, replaced);
    this.unsavedClassifier = false;
  }

  /** Takes back the last change. Rows that were checked since keep their label. */
  undo(): void {
    this.#changes.pop()?.undo();
    this.unsavedLabels = true;
  }

  /** The classifier's file, with its labels as they are now called. */
  exportClassifier(): string | undefined {
    if (!this.#learned) return undefined;
    const saved = JSON.parse(this.#learned.file) as { labels: string[] };
    return JSON.stringify({ ...saved, labels: saved.labels.map((name) => this.#learned?.labels.get(name)?.name) });
  }

  async label(engine: Emochat, signal: AbortSignal, onProgress: OnProgress): Promise<void> {
    const learned = this.#learned;
    // The classifier is loaded from its file, because the engine that learned it may have been replaced since.
    const classifier = learned && (await engine.classifier(learned.file));
    const options = { signal, priority: 'background' } as const;
    const { list } = this.labels;
    const isOwnChoice = list.length > 1 && areBuiltIn(list) && list.every((label) => label.isTyped);
    const labels = isOwnChoice ? list.map(({ name }) => name) : undefined;
    const labelRows = async (rows: Row[]): Promise<void> => {
      const texts = rows.map((row) => row.text);
      const emotions = await (classifier?.classifyBatch(texts, options) ?? engine.emoBatch(texts, { ...options, labels }));
      emotions.forEach((emotion, index) => this.#record(rows[index] as Row, emotion, learned));
    };
    await inBatches(this.pending, labelRows, onProgress);
  }

  /** What a download adds to the file. `sides` names the aspects' labels. */
  results(sides: string[]): Results {
    const differs = (label: Label | undefined, row: Row): boolean => ![undefined, guessOf(row), row.checked].includes(label);
    const kept = this.#kept.filter(({ labels }) => this.rows.some((row, index) => differs(labels[index], row)));
    const { aspects } = this.findings;
    const rows = this.rows.map((row, index) => ({
      ...resultOf(row),
      kept: kept.map(({ labels }) => labels[index]?.name ?? ''),
      aspects: aspects.map((aspect) => this.findings.cell(aspect, row, sides)),
    }));
    const replaces = this.earlier !== undefined;
    return { added: { column: this.column ?? 0, replaces, kept: kept.map(({ name }) => name), aspects }, rows };
  }

  #use(kind: Change['kind'], had: Label[], learned: Learned, replaced: Label[]): void {
    const { rows, unsavedClassifier } = this;
    const [before, guesses, learnedBefore] = [rows.map(labelOf), rows.map((row) => row.guess), this.#learned];
    const leaving = rows.map((row) => (row.checked && replaced.includes(row.checked) ? row.checked : guessOf(row)));
    const restoreChecks = this.#uncheck(replaced);
    const inUse = (): Set<Label | undefined> => new Set(rows.map((row) => row.checked));
    const staying = new Set([...learned.labels.values(), ...inUse()]);
    for (const label of this.labels.list) label.removed = !staying.has(label);
    this.#learned = learned;

    // A download of version 0.1.0 does not show which of its labels were edited, so all of them are kept.
    const mayHoldEdits = this.earlier?.showsEdits === false && !learnedBefore;
    const keeps = (kind === 'classifier' || mayHoldEdits || leaving.some((label) => label?.removed)) && leaving.some(Boolean);
    const areSentiments = leaving.every((label) => !label || (label.removed && !isTopic(label)));
    const kept = keeps ? { name: areSentiments ? 'sentiment' : 'earlier_label', labels: leaving } : undefined;
    if (kept) this.#kept.push(kept);

    const undo = (): void => {
      rows.forEach((row, index) => (row.guess = guesses[index]));
      restoreChecks();
      const checked = inUse();
      for (const label of learned.labels.values()) label.removed = !checked.has(label);
      for (const label of had) label.removed = false;
      this.#kept = this.#kept.filter((column) => column !== kept);
      this.#learned = learnedBefore;
      this.unsavedClassifier = unsavedClassifier;
    };
    this.#note({ kind, before, kept, undo });
  }

  /** Hands the rows that were checked with these labels back to the model. Returns the function that undoes it. */
  #uncheck(labels: Label[]): () => void {
    const checks = this.rows.flatMap((row) => (row.checked && labels.includes(row.checked) ? [[row, row.checked] as const] : []));
    for (const [row] of checks) row.checked = undefined;
    return () => checks.forEach(([row, label]) => (row.checked ??= label));
  }

  #note(change: Change): void {
    this.#changes = [...this.#changes, change].slice(-UNDO_STEPS);
    this.unsavedLabels ||= this.changed.length > 0;
  }

  #record(row: Row, { label, confidence, scores, source, truncated }: Emotion, by: Learned | undefined): void {
    const resolve = (name: string): Label => by?.labels.get(name) ?? this.labels.forSentiment(name);
    // Labels are made in the order of the scores, so that the list does not depend on the first row.
    const scored = Object.entries(scores).map(([name, score]) => [resolve(name), score] as const);
    const best = resolve(label);
    const others = scored.filter(([other]) => other !== best).sort(([, a], [, b]) => b - a);
    const giver = by && source === 'model' ? 'learned' : source;
    row.guess = { ranked: [[best, confidence], ...others], source: giver, truncated, by };
    this.unsavedLabels = true;
  }
}

function resultOf(row: Row): Omit<RowResult, 'kept' | 'aspects'> {
  const label = labelOf(row)?.name;
  if (row.checked) return { label, source: 'checked' };
  if (!row.guess || !label) return { note: row.problem?.message ?? (row.text ? 'not labelled yet' : 'no text') };
  const { source, truncated } = row.guess;
  const note = truncated ? 'only the start and end of this long text were read' : '';
  return { label, confidence: confidenceOf(row), source, note };
}
