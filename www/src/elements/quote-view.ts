/** Shows a quote and pages of a site. The index has checked that each link is http, https or relative. */
import type { Hit, Quote } from '../search/types.js';
import { element, part } from './dom.js';

/** A line's indent, and its bullet or number. */
const LIST_ITEM = /^( *)((?:•|\d+\.|[a-zA-Z]\.) )(.*)$/s;

export function quoteView(answer: Quote): (Node | string)[] {
  const lines = answer.quote.split('\n');
  const quote = part('q', 'quote');
  const code = new Set(answer.code);
  if (lines.length === 1 && code.size === 0) quote.append(answer.quote);
  else {
    quote.dataset.lines = '';
    let block: HTMLElement | undefined;
    for (const [at, line] of lines.entries()) {
      if (code.has(at) && block) block.append('\n', line);
      else {
        block = code.has(at) ? part('code', 'code', { dir: 'ltr' }, line) : undefined;
        quote.append(at > 0 ? '\n' : '', block ?? lineView(line));
      }
    }
  }
  const { url, title, heading } = answer;
  return [quote, ' ', part('a', 'source', { href: url }, heading ? `${title} › ${heading}` : title)];
}

/** An item wraps under its own text, and not under its bullet. */
function lineView(line: string): HTMLElement {
  const [, indent, marker, text] = LIST_ITEM.exec(line) ?? [];
  if (marker === undefined) return element('span', { class: 'emo-line' }, line);
  const item = element('span', { class: 'emo-line emo-item' }, element('span', {}, indent + marker), text!);
  item.style.setProperty('--_indent', String(indent!.length));
  return item;
}

/** The links have no text fragment, because a browser would mark that sentence as if it were the answer. */
export function pageList(hits: Hit[]): HTMLElement {
  const link = ({ url, title, heading }: Hit): HTMLElement => {
    const href = url.replace(/#?:~:.*/, '');
    return part('a', 'page', { href }, element('b', {}, title), heading && ` › ${heading}`);
  };
  return element('ul', {}, ...hits.map((hit) => element('li', {}, link(hit))));
}
