import { setText } from '../../src/elements/dom.js';
import type { TableChoices } from '../../src/tables.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { setOptions } from './rows.js';
import type { Sheet } from './sheet.js';

/** Encodings in which spreadsheets save, each with a language that it is used for. */
const ENCODINGS: Record<string, string> = {
  'UTF-8': '',
  'windows-1252': 'en fr de es',
  GBK: 'zh-Hans',
  Big5: 'zh-Hant',
  Shift_JIS: 'ja',
  'EUC-JP': 'ja',
  'EUC-KR': 'ko',
  'windows-1250': 'pl cs hu',
  'ISO-8859-2': 'pl cs hu',
  'windows-1251': 'ru uk',
  'KOI8-R': 'ru',
  'windows-1253': 'el',
  'windows-1254': 'tr',
  'windows-1255': 'he',
  'windows-1256': 'ar',
  'windows-1257': 'lt lv et',
  'windows-1258': 'vi',
  'windows-874': 'th',
  macintosh: '',
  'UTF-16LE': '',
  'UTF-16BE': '',
};

/** Shows how a file was read, and lets the visitor choose another sheet, encoding, header or column. */
export class ReadingControls {
  readonly #sheet = find('worksheet', HTMLSelectElement);
  readonly #encoding = find('encoding', HTMLSelectElement);
  readonly #header = find('header-row', HTMLSelectElement);
  readonly #column = find('column', HTMLSelectElement);
  #choices: TableChoices = {};

  constructor(onChoices: (choices: TableChoices) => void, onColumn: (column: number) => void) {
    const sheet = (): string | undefined => this.#sheet.value || undefined;
    this.#sheet.addEventListener('change', () => onChoices({ sheet: sheet() }));
    this.#encoding.addEventListener('change', () => onChoices({ ...this.#choices, encoding: this.#encoding.value }));
    this.#header.addEventListener('change', () => {
      onChoices({ ...this.#choices, sheet: sheet(), headerLine: Number(this.#header.value) });
    });
    this.#column.addEventListener('change', () => onColumn(Number(this.#column.value)));
  }

  focus(): void {
    this.#column.focus();
  }

  show({ opened: { file, table, choices }, column, earlier }: Sheet, words: DemoWords): void {
    const { header, reading, rows, firstRows } = table;
    this.#choices = choices;
    setText(find('file-name', HTMLElement), file.name);
    const size = words.fileSize(rows.length, header.length);
    setText(find('file-size', HTMLElement), reading.encoding ? `${size} · ${reading.encoding}` : size);

    const sheets = reading.sheets.map((name) => [name, name] as const);
    offer(this.#sheet, sheets.length > 1, sheets, reading.sheet ?? '');
    const encoding = reading.encoding ?? 'UTF-8';
    offer(this.#encoding, reading.isBeyondAscii, encodingOptions(encoding, words), encoding);
    const lines = firstRows.map(([line, start]) => [String(line), words.headerLine(line, start)] as const);
    offer(this.#header, reading.isGrid, [['0', words.noHeader], ...lines], String(reading.headerLine ?? 0));
    const columns = header.map((name, index) => [String(index), name || words.column(index + 1)] as const);
    offer(this.#column, true, column === undefined ? [['', words.pickColumn], ...columns] : columns, `${column ?? ''}`);

    const notes = [
      column === undefined && words.unclearColumn,
      !choices.encoding && !encoding.startsWith('UTF') && words.guessedEncoding,
      reading.isLossy && words.lossy,
      reading.hasBackslashEscapes && words.backslashes,
      reading.moreHeaderRows > 0 && words.moreHeaderRows(reading.moreHeaderRows),
      reading.strayQuoteLine !== undefined && words.strayQuote(reading.strayQuoteLine),
      earlier?.labels.some(Boolean) && words.restored(earlier.labels.filter((had) => had?.source === 'checked').length),
      table.earlier && !earlier && column !== undefined && words.otherColumn,
    ].filter(Boolean);
    setText(find('file-notes', HTMLElement), notes.join(' '));
  }
}

function encodingOptions(current: string, { comma }: DemoWords): (readonly [string, string])[] {
  const languages = new Intl.DisplayNames(document.documentElement.lang, { type: 'language' });
  return Object.entries({ ...ENCODINGS, [current]: ENCODINGS[current] ?? '' }).map(([name, codes]) => {
    const usedFor = codes && codes.split(' ').map((code) => languages.of(code)).join(comma);
    return [name, usedFor ? `${name} · ${usedFor}` : name];
  });
}

function offer(select: HTMLSelectElement, shown: boolean, options: (readonly [string, string])[], value: string): void {
  setOptions(select, options);
  if (select.value !== value) select.value = value;
  if (select.parentElement) select.parentElement.hidden = !shown;
}
