import { element, setText } from '../../src/elements/dom.js';
import { toneOf } from '../../src/elements/mood.js';
import { formatPercent } from '../../src/elements/words.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { confidenceOf, labelOf, type Row, type Sheet } from './sheet.js';

const ROWS_PER_PAGE = 25;
/** Only what is shown is cut. The model and the download get the whole cell. */
const SHOWN_CHARACTERS = 600;

/** The table in which labels are corrected, a page at a time. */
export class RowsTable {
  readonly #filter = find('filter', HTMLSelectElement);
  readonly #order = find('order', HTMLSelectElement);
  readonly #previous = find('previous', HTMLButtonElement);
  readonly #next = find('next', HTMLButtonElement);
  readonly #onCheck: () => void;
  #shown: { sheet: Sheet; words: DemoWords } | undefined;
  #start = 0;
  #updaters: (() => void)[] = [];

  constructor(onCheck: () => void) {
    this.#onCheck = onCheck;
    for (const select of [this.#filter, this.#order]) select.addEventListener('change', () => this.#turnTo(0));
    this.#previous.addEventListener('click', () => this.#turnTo(this.#start - ROWS_PER_PAGE));
    this.#next.addEventListener('click', () => this.#turnTo(this.#start + ROWS_PER_PAGE));
  }

  /** Rows are updated where they stand, so none moves or loses the focus while it is being corrected. */
  show(sheet: Sheet, words: DemoWords): void {
    const before = this.#shown;
    this.#shown = { sheet, words };
    if (sheet !== before?.sheet) this.#filter.value = '';
    setOptions(this.#filter, [['', words.allRows], ...[...sheet.labels].map((label) => [label, label] as const)]);
    if (sheet !== before?.sheet) this.#turnTo(0);
    else if (words !== before.words) this.#turnTo(this.#start);
    else for (const update of this.#updaters) update();
  }

  /** Applies the filter and order again, once new labels have made them stale. */
  rearrange(): void {
    if (this.#filter.value || this.#order.value === 'doubt') this.#turnTo(0);
  }

  #turnTo(start: number): void {
    if (!this.#shown) return;
    const { sheet, words } = this.#shown;
    const wanted = this.#filter.value;
    const rows = sheet.rows.filter((row) => !wanted || labelOf(row) === wanted);
    if (this.#order.value === 'doubt') rows.sort((a, b) => (confidenceOf(a) ?? 2) - (confidenceOf(b) ?? 2));
    this.#start = start < rows.length ? start : 0;
    const page = rows.slice(this.#start, this.#start + ROWS_PER_PAGE);

    this.#updaters = [];
    find('rows', HTMLElement).replaceChildren(...page.map((row) => this.#line(row, sheet, words)));
    find('page', HTMLElement).textContent = words.page(this.#start + 1, this.#start + page.length, rows.length);
    find('pager', HTMLElement).hidden = rows.length <= ROWS_PER_PAGE;
    this.#previous.disabled = this.#start === 0;
    this.#next.disabled = this.#start + ROWS_PER_PAGE >= rows.length;
  }

  #line(row: Row, sheet: Sheet, words: DemoWords): HTMLElement {
    const select = element('select', { 'aria-label': words.labelOf(row.number) });
    const tick = element('input', { type: 'checkbox', 'aria-label': words.checkedRow(row.number) });
    const problem = element('span', { class: 'muted' });
    const sureness = element('td');
    const check = (label: string | undefined): void => {
      sheet.check(row, label);
      this.#onCheck();
    };
    select.addEventListener('change', () => check(select.value));
    tick.addEventListener('change', () => check(tick.checked ? select.value : undefined));

    const update = (): void => {
      const label = labelOf(row);
      select.hidden = tick.hidden = label === undefined;
      setOptions(
        select,
        [...sheet.labels].map((name) => [name, name]),
      );
      if (label !== undefined && select.value !== label) select.value = label;
      select.dataset.tone = toneOf(label ?? '');
      tick.checked = row.checked !== undefined;
      setText(problem, row.problem ?? (row.text || sheet.column === undefined ? '' : words.noText));
      setText(sureness, surenessOf(row, words));
    };
    update();
    this.#updaters.push(update);

    const text = sheet.column === undefined ? row.cells.join(' · ') : row.text;
    const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
    return element(
      'tr',
      {},
      element('th', { scope: 'row' }, String(row.number)),
      element('td', { dir: 'auto' }, shown),
      element('td', {}, select, problem),
      sureness,
      element('td', {}, tick),
    );
  }
}

function surenessOf(row: Row, words: DemoWords): string {
  if (row.checked !== undefined) return words.yours;
  if (!row.result) return '';
  const { source, confidence } = row.result.emotion;
  return source === 'fallback' ? words.byKeyword : formatPercent(confidence);
}

/** Takes pairs of value and text, and leaves an unchanged list alone: it may be open. */
export function setOptions(select: HTMLSelectElement, options: (readonly [string, string])[]): void {
  const key = JSON.stringify(options);
  if (select.dataset.options === key) return;
  select.dataset.options = key;
  const { value } = select;
  select.replaceChildren(...options.map(([given, text]) => new Option(text, given, false, given === value)));
}
