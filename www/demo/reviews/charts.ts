import { element, setText } from '../../src/elements/dom.js';
import type { Grouping, Table, Tally } from '../../src/tables.js';
import { tally, tallyGroups } from '../../src/tallies.js';
import type { DemoWords } from '../words.js';
import { paint, type Series } from './labels.js';
import { confidenceOf, labelOf, type Sheet } from './sheet.js';

/** Where each bar of the histogram starts, in percent. Three labels or more can win with under 50. */
const BANDS = [0, 60, 70, 80, 90];
/** About this many characters fit across a chart on a phone, as the names under its columns or the counts on them. */
const AXIS_CHARACTERS = 36;

/** Each row's index in the sheet's list of labels, or -1. */
export function labelIndices({ rows, labels }: Sheet): Int32Array {
  const { list } = labels;
  return Int32Array.from(rows, (row) => (list as unknown[]).indexOf(labelOf(row)));
}

/** One bar for each label. They are list items with their figures as text, so they can be read aloud. */
export function shareBars(series: Series[], given: Int32Array): HTMLElement[] {
  const { rows, counts, percentages } = tally(series.length, given);
  return series.map((label, index) => {
    const count = counts[index] ?? 0;
    return element(
      'li',
      {},
      element('b', {}, label.name),
      element('span', {}, ` ${count.toLocaleString('en')} · ${percentages[index]}%`),
      element('div', { class: 'track' }, bar(label, count / Math.max(1, rows))),
    );
  });
}

/** How sure the model was, with each band split by label. Checked rows have no confidence. */
export function confidenceBars({ rows, labels: { list } }: Sheet, given: Int32Array): HTMLElement[] {
  const bandOf = rows.map((row) => BANDS.findLastIndex((start) => Math.round((confidenceOf(row) ?? -1) * 100) >= start));
  const inBand = (band: number): Int32Array => given.filter((_, index) => bandOf[index] === band);
  const bands = BANDS.map((_, band) => tally(list.length, inBand(band)));
  const tallest = Math.max(1, ...bands.map((band) => band.rows));
  return bands.map((band, index) => {
    const end = BANDS[index + 1];
    const name = index === 0 ? `<${end}%` : `${BANDS[index]}${end ? `–${end - 1}%` : '%+'}`;
    const count = element('b', {}, ` ${band.rows.toLocaleString('en')}`);
    return element('li', {}, element('span', {}, name), stack(list, band, tallest), count);
  });
}

/** A chart by date and one by rating, where the table has such columns. */
export function groupCharts(table: Table, series: Series[], given: Int32Array, words: DemoWords): HTMLElement[] {
  return table.groupings.map((grouping) => {
    const [title, column = ''] = [words.groupedBy[grouping.kind], table.header[grouping.column]];
    const caption = element('figcaption', {}, title);
    if (!title.includes(column.toLowerCase())) caption.append(element('span', { class: 'muted' }, ` · ${column}`));
    return element('figure', {}, caption, groupColumns(grouping, series, tallyGroups(series.length, given, grouping), words));
  });
}

function groupColumns({ names }: Grouping, series: Series[], groups: Tally[], words: DemoWords): HTMLElement {
  const tallest = Math.max(1, ...groups.map((group) => group.rows));
  const step = Math.ceil(names.join(' ').length / AXIS_CHARACTERS);
  const hasCounts = groups.length * (tallest.toLocaleString('en').length + 1) <= AXIS_CHARACTERS;
  const columns = groups.map((group, index) => {
    const name = names[index] ?? '';
    const parts = series.length > 1 ? series.map((label, which) => `${label.name} ${group.counts[which]}`) : [];
    const figures = `${name}: ${[words.rowCount(group.rows), ...parts].join(words.comma)}`;
    const isNamed = index % step === 0 && index + step <= names.length;
    const count = hasCounts ? group.rows.toLocaleString('en') : '';
    return element(
      'li',
      { title: figures },
      element('span', { class: 'emo-unseen' }, figures),
      element('span', { class: 'name', 'aria-hidden': 'true' }, isNamed ? name : ''),
      stack(series, group, tallest),
      element('b', { 'aria-hidden': 'true' }, count),
    );
  });
  return element('ul', { class: `histogram columns${step > 1 ? ' crowded' : ''}` }, ...columns);
}

/** A name, its figures, and a bar that is split by label. It changes in place, so a click during a run is not lost. */
export class SplitBar {
  readonly button: HTMLButtonElement;
  readonly #count = element('span', { class: 'muted' });
  readonly #parts: { label: Series; piece: HTMLElement; key: HTMLElement; share: Text }[];

  /** `onChoose` is told which label's piece was clicked, if any was. */
  constructor(name: string, series: Series[], onChoose: (label: number | undefined) => void) {
    this.#parts = series.map((label) => {
      const share = new Text();
      return { label, piece: bar(label, 0), key: element('span', {}, bar(label, 0), share), share };
    });
    const pieces = this.#parts.map(({ piece }) => piece);
    const legend = element('span', { class: 'legend' }, ...this.#parts.map(({ key }) => key));
    const title = element('b', { dir: 'auto' }, name);
    this.button = element('button', { type: 'button' }, title, this.#count, legend, element('span', { class: 'track' }, ...pieces));
    this.button.addEventListener('click', ({ target }) => {
      const index = pieces.findIndex((piece) => piece === target);
      onChoose(index < 0 ? undefined : index);
    });
  }

  /** A bar of `longest` rows fills the width. */
  show({ rows, counts, percentages }: Tally, longest: number, words: DemoWords): void {
    setText(this.#count, ` ${words.rowCount(rows)}`);
    this.#parts.forEach(({ label, piece, key, share }, index) => {
      key.hidden = !counts[index];
      setText(share, ` ${percentages[index]}% ${label.name}`);
      piece.style.setProperty('--size', String((counts[index] ?? 0) / Math.max(1, longest)));
    });
  }
}

function stack(series: Series[], { counts }: Tally, tallest: number): HTMLElement {
  return element('div', { class: 'stack' }, ...series.map((label, index) => bar(label, (counts[index] ?? 0) / tallest)));
}

function bar(label: Series, size: number): HTMLElement {
  const made = element('div', { class: 'bar' });
  paint(made, label);
  made.style.setProperty('--size', String(size));
  return made;
}
