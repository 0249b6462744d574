import type { IndexLoader } from '../src/elements/index-loader.js';
import type { Language } from '../src/index.js';
import type { Models } from './models.js';
import type { DemoWords } from './words.js';

/** What every view works with. Choosing another language makes a new one and aborts `until`. */
export interface Setting {
  language: Language;
  words: DemoWords;
  models: Models;
  /** The manual's index, which opens at the first question. */
  manual: IndexLoader;
  until: AbortSignal;
}

/** An element of index.html, checked to be of the kind that the code expects. */
export function find<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`index.html has no ${kind.name} with the id "${id}".`);
  return found;
}

/** Fills in the page's fixed wording: `data-text` names the content, `data-name` the accessible name. */
export function translate(root: ParentNode, words: DemoWords): void {
  const wordFor = (key = ''): string => words[key as keyof DemoWords] as string;
  for (const node of root.querySelectorAll<HTMLElement>('[data-text]')) {
    node.textContent = wordFor(node.dataset.text);
  }
  for (const node of root.querySelectorAll<HTMLElement>('[data-name]')) {
    node.setAttribute('aria-label', wordFor(node.dataset.name));
  }
}

export function saveFile(name: string, type: string, content: string | Blob): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  // No event says when the browser has read it.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
