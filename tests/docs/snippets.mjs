// Finds the code blocks of the manual.
import { MANUAL, readPage } from './pages.mjs';

/**
 * @typedef {object} Snippet
 * @property {string} page the file, from the project's root
 * @property {number} line that of the opening fence
 * @property {string} kind the fence's language
 * @property {string} code
 * @property {string} markup the nearest html snippet above it on its page, which a script or style may build on
 */

const FENCE = /^([ \t]*)(```+|~~~+)(.*)\n([^]*?)(?:^[ \t]*\2[ \t]*$|(?![^]))/gm;
const HEADER_LINES = /^([A-Z][\w-]*: .+\n)+$/;

/** @type {(page: string, markdown: string) => Snippet[]} */
export function snippetsOf(page, markdown) {
  let markup = '';
  return [...markdown.matchAll(FENCE)].map(({ 1: indent, 3: language, 4: body, index }) => {
    const code = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    const kind = language.trim() || (HEADER_LINES.test(code) ? 'http' : 'unnamed');
    if (kind === 'html') markup = code;
    return { page, line: markdown.slice(0, index).split('\n').length, kind, code, markup };
  });
}

/** @type {() => Snippet[]} */
export const allSnippets = () => MANUAL.flatMap((page) => snippetsOf(page, readPage(page)));
