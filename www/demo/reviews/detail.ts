import { element, setText } from '../../src/elements/dom.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { groupCharts } from './charts.js';
import { paint, type Series } from './labels.js';
import { SHOWN_CHARACTERS } from './rows.js';
import type { Row } from './row.js';
import type { Sheet } from './sheet.js';

const ROWS_AT_FIRST = 10;
const MORE_ROWS = 50;

/** An aspect or a theme, as the rows behind its bar. */
export interface Subject {
  name: string;
  series: Series[];
  /** Each row's index in `series`, or -1 if it is not about this subject. */
  given(): Int32Array;
  /** The words of a row that are about it. */
  quote(row: Row): string | undefined;
}

/** The rows behind one bar with their words marked, and the same rows by date and by rating. */
export class Detail {
  readonly #root = find('detail', HTMLElement);
  readonly #list = find('detail-rows', HTMLElement);
  readonly #more = find('more-rows', HTMLButtonElement);
  #opener: HTMLElement | undefined;
  #showMore: (() => void) | undefined;
  #refresh: (() => void) | undefined;

  constructor() {
    const leave = (): void => {
      this.#opener?.focus();
      this.close();
    };
    find('close-detail', HTMLButtonElement).addEventListener('click', leave);
    this.#root.addEventListener('keydown', ({ key }) => key === 'Escape' && leave());
    this.#more.addEventListener('click', () => this.#showMore?.());
  }

  /** Opens under the chart that holds `opener`. With `only`, it starts on the rows of that label. */
  open(opener: HTMLElement, subject: Subject, only: number | undefined, sheet: Sheet, words: DemoWords): void {
    this.close();
    this.#opener = opener;
    opener.setAttribute('aria-expanded', 'true');
    opener.closest('.figure')?.after(this.#root);
    this.#root.hidden = false;

    const { series } = subject;
    const filters = (series.length > 1 ? [undefined, ...series.keys()] : []).map((label) => {
      const button = element('button', { type: 'button' });
      paint(button, series[label ?? -1]);
      button.addEventListener('click', () => {
        only = label;
        this.#refresh?.();
      });
      return { label, button };
    });
    find('detail-sides', HTMLElement).replaceChildren(...filters.map(({ button }) => button));
    this.#refresh = () => {
      const given = subject.given();
      const rowsWith = (label: number | undefined): Row[] =>
        sheet.rows.filter((_, index) => (label === undefined ? given[index] !== -1 : given[index] === label));
      for (const { label, button } of filters) {
        const count = rowsWith(label).length;
        setText(button, `${series[label ?? -1]?.name ?? words.all} ${count.toLocaleString('en')}`);
        button.hidden = count === 0;
        button.setAttribute('aria-pressed', String(label === only));
      }
      const charts = rowsWith(undefined).length > 0 ? groupCharts(sheet.opened.table, series, given, words) : [];
      find('detail-groups', HTMLElement).replaceChildren(...charts);
      const item = (row: Row): HTMLElement => itemOf(row, subject, series[given[row.number - 1] ?? -1]);
      this.#list.replaceChildren();
      this.#listRows(rowsWith(only), item, words);
    };
    this.#refresh();

    const title = find('detail-title', HTMLElement);
    title.textContent = subject.name;
    title.focus({ preventScroll: true });
    this.#root.scrollIntoView({ block: 'nearest' });
  }

  /** Lists the rows again, once a run has read more of them. */
  refresh(): void {
    this.#refresh?.();
  }

  close(): void {
    this.#opener?.setAttribute('aria-expanded', 'false');
    this.#opener = this.#refresh = this.#showMore = undefined;
    this.#root.hidden = true;
  }

  #listRows(rows: Row[], item: (row: Row) => HTMLElement, words: DemoWords): void {
    const append = (count: number): HTMLElement | undefined => {
      const shown = this.#list.childElementCount;
      const items = rows.slice(shown, shown + count).map(item);
      const left = rows.length - shown - items.length;
      this.#list.append(...items);
      this.#more.hidden = left === 0;
      setText(this.#more, words.moreRows(left));
      return items[0];
    };
    // Reading goes on at the first new row, and not below them all.
    this.#showMore = () => append(MORE_ROWS)?.focus();
    if (!append(ROWS_AT_FIRST)) this.#list.append(element('li', { class: 'muted' }, words.noRows));
  }
}

function itemOf(row: Row, subject: Subject, label: Series | undefined): HTMLElement {
  const text = element('p', { dir: 'auto' }, ...marked(row.text, subject.quote(row)));
  const item = element('li', { tabindex: '-1' }, element('span', { class: 'muted' }, String(row.number)), text);
  if (subject.series.length > 1) item.append(element('span', { class: 'muted' }, label?.name ?? ''));
  paint(item, label);
  return item;
}

/** A long text is cut around its quote, so that the quote always shows. */
function marked(text: string, quote: string | undefined): (Node | string)[] {
  const start = quote ? text.indexOf(quote) : -1;
  const head = (part: string, most: number): string =>
    part.length > most ? `${part.slice(0, most).replace(/[\ud800-\udbff]$/, '')}…` : part;
  if (!quote || start < 0) return [head(text, SHOWN_CHARACTERS)];
  const around = SHOWN_CHARACTERS / 2;
  const before = start > around ? `…${text.slice(start - around, start).replace(/^[\udc00-\udfff]/, '')}` : text.slice(0, start);
  return [before, element('mark', {}, quote), head(text.slice(start + quote.length), around)];
}
