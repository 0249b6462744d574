import { element, setText } from '../../src/elements/dom.js';
import type { Theme } from '../../src/index.js';
import type { Tally } from '../../src/tables.js';
import { percentages, suggestAspects, tally } from '../../src/tallies.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { SplitBar } from './charts.js';
import { Detail, type Subject } from './detail.js';
import { sideOf, SIDES } from './findings.js';
import type { Series } from './labels.js';
import type { Sheet } from './sheet.js';

const THEMES_AT_FIRST = 6;

/** The field for aspects, a bar for each aspect and theme, and the rows behind the chosen bar. */
export class FindingsView {
  readonly button = find('find', HTMLButtonElement);
  readonly #field = find('aspect-names', HTMLInputElement);
  readonly #suggestions = find('suggested', HTMLElement);
  readonly #themes = find('themes', HTMLElement);
  readonly #moreThemes = find('more-themes', HTMLButtonElement);
  readonly #detail = new Detail();
  #shown: { sheet: Sheet; words: DemoWords; aspects: string; themes: Theme[] | undefined } | undefined;
  #suggested: string[] = [];
  #bars: SplitBar[] = [];

  constructor(onFind: () => void) {
    const form = find('find-form', HTMLFormElement);
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      onFind();
    });
    // The second click of a double click would stop the run that the first began.
    this.button.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
    this.#field.addEventListener('input', () => this.#offerSuggestions());
    this.#moreThemes.addEventListener('click', () => {
      this.#moreThemes.hidden = true;
      for (const item of this.#themes.querySelectorAll('li')) item.hidden = false;
      this.#themes.querySelectorAll('button')[THEMES_AT_FIRST]?.focus();
    });
  }

  /** The aspects to look for. An empty field takes the suggested ones. */
  takeAspects(): string[] {
    if (this.#typed().length === 0) this.#fill(this.#suggested);
    return this.#typed();
  }

  show(sheet: Sheet, words: DemoWords): void {
    const before = this.#shown;
    const { aspects, themes } = sheet.findings;
    const shown = { sheet, words, aspects: aspects.join('\n'), themes };
    this.#shown = shown;
    const isNew = sheet !== before?.sheet;
    if (isNew) {
      this.#suggested = suggestAspects(sheet.findings.readable.map((row) => row.text));
      // What was typed outlasts a change of column or encoding.
      if (aspects.length > 0 || sheet.opened.file.name !== before?.sheet.opened.file.name) this.#fill(aspects);
    }
    const isRedrawn = isNew || words !== before.words;
    if (isRedrawn) this.#offerSuggestions();
    if (isRedrawn || shown.aspects !== before.aspects) this.#drawAspects(sheet, words);
    if (isRedrawn || themes !== before.themes) this.#drawThemes(sheet, words);

    const tallies = aspects.map((aspect) => tally(SIDES.length, sheet.findings.sides(aspect)));
    const longest = Math.max(...tallies.map(({ rows }) => rows));
    tallies.forEach((counted, index) => this.#bars[index]?.show(counted, longest, words));
  }

  /** Brings the list of rows up to date, which a run leaves alone while it is being read. */
  refresh(): void {
    this.#detail.refresh();
  }

  /** A name that differs from an earlier one only in its case is the same aspect. */
  #typed(): string[] {
    const names = this.#field.value.split(/[,;，；、]/).map((name) => name.trim());
    return names.filter((name, index) => name && names.findIndex((other) => same(other, name)) === index);
  }

  #fill(aspects: string[]): void {
    this.#field.value = aspects.join(this.#shown?.words.comma);
    this.#offerSuggestions();
  }

  #offerSuggestions(): void {
    if (!this.#shown) return;
    const { words } = this.#shown;
    const typed = this.#typed();
    const left = this.#suggested.filter((aspect) => !typed.some((name) => same(name, aspect)));
    const offers = left.map((aspect, index) => {
      const offer = element('button', { type: 'button', 'aria-label': words.addAspect(aspect) }, `+ ${aspect}`);
      offer.addEventListener('click', () => {
        this.#fill([...this.#typed(), aspect]);
        (this.#suggestions.querySelectorAll('button')[index] ?? this.button).focus();
      });
      return offer;
    });
    this.#suggestions.replaceChildren(...offers);
    this.#field.placeholder = this.#suggested.join(words.comma);
  }

  #drawAspects(sheet: Sheet, words: DemoWords): void {
    const { findings } = sheet;
    const series = seriesOf(words);
    this.#detail.close();
    this.#bars = findings.aspects.map((name) =>
      this.#barFor(sheet, words, {
        name,
        series,
        given: () => findings.sides(name),
        quote: (row) => findings.opinion(name, row)?.quote,
      }),
    );
    find('aspects', HTMLElement).replaceChildren(...this.#bars.map(({ button }) => element('li', {}, button)));
    find('aspects-figure', HTMLElement).hidden = this.#bars.length === 0;
  }

  #drawThemes(sheet: Sheet, words: DemoWords): void {
    const { themes } = sheet.findings;
    const items = (themes ?? []).map((theme, index) => {
      const bar = this.#barFor(sheet, words, subjectOf(theme, sheet));
      bar.show(tallyOf(theme), themes?.[0]?.rows.length ?? 0, words);
      const quote = theme.quotes.find((text) => !same(text, theme.name));
      if (quote) bar.button.append(element('q', { class: 'muted', dir: 'auto' }, quote));
      const item = element('li', {}, bar.button);
      item.hidden = index >= THEMES_AT_FIRST;
      return item;
    });
    this.#themes.replaceChildren(...items);
    find('themes-figure', HTMLElement).hidden = !themes;
    setText(find('themes-detail', HTMLElement), items.length > 0 ? words.themesDetail : words.noThemes);
    setText(this.#moreThemes, words.allThemes(items.length));
    this.#moreThemes.hidden = items.length <= THEMES_AT_FIRST;
  }

  #barFor(sheet: Sheet, words: DemoWords, subject: Subject): SplitBar {
    const bar = new SplitBar(subject.name, seriesOf(words), (label) => {
      const only = subject.series.length > 1 ? label : undefined;
      if (only === undefined && bar.button.ariaExpanded === 'true') this.#detail.close();
      else this.#detail.open(bar.button, subject, only, sheet, words);
    });
    bar.button.setAttribute('aria-expanded', 'false');
    bar.button.setAttribute('aria-controls', 'detail');
    return bar;
  }
}

const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

function seriesOf({ sides }: DemoWords): Series[] {
  return SIDES.map((tone, index) => ({ tone, colour: 0, name: sides[index] ?? tone }));
}

function tallyOf({ rows, labels }: Theme): Tally {
  const counts = SIDES.map(() => 0);
  for (const [label, share] of Object.entries(labels)) counts[sideOf(label)] = Math.round(share * rows.length);
  return { rows: rows.length, counts, percentages: percentages(counts) };
}

/** A theme gives no label or quote for each row, so its rows have one colour, and its own phrases are marked. */
function subjectOf({ name, rows, quotes }: Theme, sheet: Sheet): Subject {
  const phrases = [...quotes, name].map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(phrases.join('|'), 'i');
  const members = new Set(rows);
  return {
    name,
    series: [{ tone: 'other', colour: 0, name }],
    given: () => Int32Array.from(sheet.rows, (_, index) => (members.has(index) ? 0 : -1)),
    quote: ({ text }) => pattern.exec(text)?.[0],
  };
}
