import { setText } from '../../src/elements/dom.js';
import type { TableChoices } from '../../src/tables.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { setOptions } from './rows.js';
import type { Sheet } from './sheet.js';

/** Shows how a file was read, and lets the visitor choose another sheet, header or column. */
export class ReadingControls {
  readonly #sheet = find('worksheet', HTMLSelectElement);
  readonly #header = find('header-row', HTMLSelectElement);
  readonly #column = find('column', HTMLSelectElement);

  constructor(onChoices: (choices: TableChoices) => void, onColumn: (column: number) => void) {
    const sheet = (): string | undefined => this.#sheet.value || undefined;
    this.#sheet.addEventListener('change', () => onChoices({ sheet: sheet() }));
    this.#header.addEventListener('change', () => {
      onChoices({ sheet: sheet(), headerLine: Number(this.#header.value) });
    });
    this.#column.addEventListener('change', () => onColumn(Number(this.#column.value)));
  }

  focus(): void {
    this.#column.focus();
  }

  show({ opened: { file, table }, column }: Sheet, words: DemoWords): void {
    const { header, reading, rows, firstRows, earlier } = table;
    setText(find('file-name', HTMLElement), file.name);
    const size = words.fileSize(rows.length, header.length);
    setText(find('file-size', HTMLElement), reading.encoding ? `${size} · ${reading.encoding}` : size);

    const sheets = reading.sheets.map((name) => [name, name] as const);
    offer(this.#sheet, sheets.length > 1, sheets, reading.sheet ?? '');
    const lines = firstRows.map(([line, start]) => [String(line), words.headerLine(line, start)] as const);
    offer(this.#header, reading.isGrid, [['0', words.noHeader], ...lines], String(reading.headerLine ?? 0));
    const columns = header.map((name, index) => [String(index), name || words.column(index + 1)] as const);
    offer(this.#column, true, column === undefined ? [['', words.pickColumn], ...columns] : columns, `${column ?? ''}`);

    const notes = [
      column === undefined && words.unclearColumn,
      reading.moreHeaderRows > 0 && words.moreHeaderRows(reading.moreHeaderRows),
      reading.strayQuoteLine !== undefined && words.strayQuote(reading.strayQuoteLine),
      earlier.some(Boolean) && words.restored(earlier.filter((had) => had?.source === 'checked').length),
    ].filter(Boolean);
    setText(find('file-notes', HTMLElement), notes.join(' '));
  }
}

function offer(select: HTMLSelectElement, shown: boolean, options: (readonly [string, string])[], value: string): void {
  setOptions(select, options);
  if (select.value !== value) select.value = value;
  if (select.parentElement) select.parentElement.hidden = !shown;
}
