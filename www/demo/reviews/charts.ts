import { element } from '../../src/elements/dom.js';
import { formatPercent } from '../../src/elements/words.js';
import { paint, type Label } from './labels.js';
import { confidenceOf, labelOf, type Row, type Sheet } from './sheet.js';

/** Where each bar of the histogram starts, in percent. Three labels or more can win with under 50. */
const BANDS = [0, 60, 70, 80, 90];

/** One bar for each label. They are list items with their figures as text, so they can be read aloud. */
export function shareBars({ rows, labels }: Sheet): HTMLElement[] {
  const labelled = rows.filter((row) => labelOf(row) !== undefined);
  return labels.list.map((label) => {
    const count = countOf(labelled, label);
    const share = count / Math.max(1, labelled.length);
    return element(
      'li',
      {},
      element('b', {}, label.name),
      element('span', {}, ` ${count.toLocaleString('en')} · ${formatPercent(share)}`),
      element('div', { class: 'track' }, bar(label, share)),
    );
  });
}

/** How sure the model was, with each band split by label. Checked rows have no confidence. */
export function confidenceBars({ rows, labels }: Sheet): HTMLElement[] {
  const bands = BANDS.map((): Row[] => []);
  for (const row of rows) {
    const confidence = confidenceOf(row);
    if (confidence === undefined) continue;
    bands[BANDS.findLastIndex((start) => Math.round(confidence * 100) >= start)]?.push(row);
  }
  const tallest = Math.max(1, ...bands.map((band) => band.length));
  return bands.map((band, index) => {
    const end = BANDS[index + 1];
    const name = index === 0 ? `<${end}%` : `${BANDS[index]}${end ? `–${end - 1}%` : '%+'}`;
    const pieces = labels.list.map((label) => bar(label, countOf(band, label) / tallest));
    const count = element('b', {}, ` ${band.length.toLocaleString('en')}`);
    return element('li', {}, element('span', {}, name), element('div', { class: 'stack' }, ...pieces), count);
  });
}

function countOf(rows: Row[], label: Label): number {
  return rows.filter((row) => labelOf(row) === label).length;
}

function bar(label: Label, size: number): HTMLElement {
  const made = element('div', { class: 'bar' });
  paint(made, label);
  made.style.setProperty('--size', String(size));
  return made;
}
