import { element, setText } from '../../src/elements/dom.js';
import { formatPercent } from '../../src/elements/words.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { paint, type Label } from './labels.js';
import type { Row } from './row.js';
import { confidenceOf, labelOf, type Sheet } from './sheet.js';

const ROWS_PER_PAGE = 25;
/** Only what is shown is cut. The model and the download get the whole cell. */
export const SHOWN_CHARACTERS = 600;
/** The filter's value for the rows that the last change gave another label. */
const CHANGED = 'changed';

/** The table in which labels are corrected, a page at a time. */
export class RowsTable {
  readonly #filter = find('filter', HTMLSelectElement);
  readonly #order = find('order', HTMLSelectElement);
  readonly #previous = find('previous', HTMLButtonElement);
  readonly #next = find('next', HTMLButtonElement);
  readonly #onCheck: () => void;
  #shown: { sheet: Sheet; words: DemoWords } | undefined;
  /**
   * The list is fixed when the filter or order is chosen. If corrected rows left it, Next would skip as many others.
   */
  #arranged: Row[] = [];
  #start = 0;
  #updaters: (() => void)[] = [];

  constructor(onCheck: () => void) {
    this.#onCheck = onCheck;
    for (const select of [this.#filter, this.#order]) select.addEventListener('change', () => this.#arrange());
    this.#previous.addEventListener('click', () => this.#turnTo(this.#start - ROWS_PER_PAGE));
    this.#next.addEventListener('click', () => this.#turnTo(this.#start + ROWS_PER_PAGE));
  }

  /** Rows are updated where they stand, so none moves or loses the focus while it is being corrected. */
  show(sheet: Sheet, words: DemoWords): void {
    const before = this.#shown;
    this.#shown = { sheet, words };
    if (sheet !== before?.sheet) this.#filter.value = '';
    const filter = this.#filter.value;
    const changed = sheet.lastChange ? [[CHANGED, words.changedRows] as const] : [];
    setOptions(this.#filter, [['', words.allRows], ...changed, ...optionsOf(sheet)]);
    if (sheet !== before?.sheet || this.#filter.value !== filter) this.#arrange();
    else if (words !== before.words) this.#turnTo(this.#start);
    else for (const update of this.#updaters) update();
  }

  /** Applies the filter and order again, once new labels have made them stale. */
  rearrange(): void {
    if (this.#filter.value || this.#order.value === 'doubt') this.#arrange();
  }

  showChanged(): void {
    this.#filter.value = CHANGED;
    this.#arrange();
    this.#filter.focus({ preventScroll: true });
    find('arrange', HTMLElement).scrollIntoView();
  }

  #arrange(): void {
    if (!this.#shown) return;
    const { sheet } = this.#shown;
    const wanted = sheet.labels.withId(this.#filter.value);
    const rows = this.#filter.value === CHANGED ? sheet.changed : sheet.rows.filter((row) => !wanted || labelOf(row) === wanted);
    if (this.#order.value === 'doubt') rows.sort((a, b) => (confidenceOf(a) ?? 2) - (confidenceOf(b) ?? 2));
    this.#arranged = rows;
    this.#turnTo(0);
  }

  #turnTo(start: number): void {
    if (!this.#shown) return;
    const { sheet, words } = this.#shown;
    const rows = this.#arranged;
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
    const was = element('span', { class: 'muted was' });
    const sureness = element('td');
    const check = (label: Label | undefined): void => {
      sheet.check(row, label);
      this.#onCheck();
    };
    select.addEventListener('change', () => check(sheet.labels.withId(select.value)));
    tick.addEventListener('change', () => check(tick.checked ? labelOf(row) : undefined));

    const update = (): void => {
      const label = labelOf(row);
      const value = String(label?.id ?? '');
      tick.hidden = !label;
      select.hidden = !label && (!row.text || row.problem !== undefined || sheet.labels.list.length === 0);
      setOptions(select, label ? optionsOf(sheet) : [['', words.pickLabel], ...optionsOf(sheet)]);
      if (select.value !== value) select.value = value;
      paint(select, label);
      select.classList.toggle('unset', !label);
      tick.checked = row.checked !== undefined;
      const kind = row.problem?.kind ?? (row.text || sheet.column === undefined ? undefined : 'noText');
      setText(problem, kind ? words[kind] : '');
      problem.title = row.problem?.message ?? '';
      const before = sheet.labelBefore(row);
      setText(was, before ? words.was(before.name) : '');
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
      element('td', {}, select, problem, was),
      sureness,
      element('td', {}, tick),
    );
  }
}

function surenessOf(row: Row, words: DemoWords): string {
  if (row.checked !== undefined) return words.yours;
  const confidence = confidenceOf(row);
  if (confidence === undefined) return '';
  return row.guess?.source === 'fallback' ? words.byKeyword : formatPercent(confidence);
}

function optionsOf({ labels }: Sheet): (readonly [string, string])[] {
  return labels.list.map(({ id, name }) => [String(id), name]);
}

/** Takes pairs of value and text, and leaves an unchanged list alone: it may be open. */
export function setOptions(select: HTMLSelectElement, options: (readonly [string, string])[]): void {
  const key = JSON.stringify(options);
  if (select.dataset.options === key) return;
  select.dataset.options = key;
  const { value } = select;
  select.replaceChildren(...options.map(([given, text]) => new Option(text, given, false, given === value)));
}
