import { element } from '../../src/elements/dom.js';
import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import { paint, type Label } from './labels.js';
import type { Sheet } from './sheet.js';

/** The sheet's labels, each a field that renames it and a button that removes it. */
export class LabelList {
  readonly #list = find('labels', HTMLElement);
  readonly #newLabel = find('new-label', HTMLInputElement);
  /** Takes the sentence that reports a change. */
  readonly #onChange: (report: string) => void;
  #shown: { sheet: Sheet; words: DemoWords; ids: string } | undefined;

  constructor(onChange: (report: string) => void) {
    this.#onChange = onChange;
    find('add-label', HTMLFormElement).addEventListener('submit', (event) => {
      event.preventDefault();
      const name = this.#newLabel.value.trim();
      if (!name || !this.#shown) return;
      this.#newLabel.value = '';
      const label = this.#shown.sheet.labels.add(name);
      label.isTyped = true;
      onChange(this.#shown.words.labelAdded(label.name));
    });
  }

  /** Leaves an unchanged list alone, as a name may be half typed. */
  show(sheet: Sheet, words: DemoWords): void {
    const before = this.#shown;
    const ids = sheet.labels.list.map(({ id }) => id).join();
    if (before?.sheet === sheet && before.words === words && before.ids === ids) return;
    this.#shown = { sheet, words, ids };
    this.#newLabel.placeholder = words.newLabelExample;
    this.#list.hidden = ids === '';
    this.#list.replaceChildren(...sheet.labels.list.map((label) => this.#item(label, sheet, words)));
  }

  #item(label: Label, sheet: Sheet, words: DemoWords): HTMLElement {
    const name = element('input', { maxlength: '40', autocomplete: 'off', title: words.renameHint });
    const remove = element('button', { type: 'button' }, '×');
    const update = (): void => {
      name.value = label.name;
      name.size = Math.max(4, label.name.replace(/[\u2e80-\uffff]/g, '..').length);
      name.setAttribute('aria-label', words.renameLabel(label.name));
      remove.setAttribute('aria-label', words.removeLabel(label.name));
    };
    update();
    name.addEventListener('change', () => {
      const typed = name.value.trim();
      const isTaken = ![undefined, label].includes(sheet.labels.named(typed));
      if (typed && !isTaken) sheet.rename(label, typed);
      update();
      this.#onChange(isTaken ? words.labelTaken(typed) : '');
    });
    remove.addEventListener('click', () => {
      const checked = sheet.rows.filter((row) => row.checked === label).length;
      if (checked > 0 && !confirm(words.confirmRemoveLabel(label.name, checked))) return;
      sheet.remove(label);
      this.#onChange(words.labelRemoved(label.name));
      this.#newLabel.focus();
    });
    const item = element('li', {}, name, remove);
    paint(item, label);
    return item;
  }
}
