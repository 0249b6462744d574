// Lists the project's Markdown pages, by their paths from its root.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../browser/support/server.mjs';

/** Folders of installed packages, build output, and the sites that tests and benchmarks index. */
const NOT_OUR_PAGES = ['node_modules', 'target', 'sites'];

/** @type {(folder: string) => string[]} */
function pagesUnder(folder) {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return NOT_OUR_PAGES.includes(entry.name) || entry.name.startsWith('.') ? [] : pagesUnder(path);
    return path.endsWith('.md') ? [path] : [];
  });
}

export const MANUAL = ['README.md', ...pagesUnder('docs').sort()];
export const ALL_PAGES = [...MANUAL, 'CHANGELOG.md', ...['.github', 'bench', 'data', 'src', 'tests', 'train'].flatMap(pagesUnder)];

/** @type {(page: string) => string} */
export const readPage = (page) => readFileSync(join(ROOT, page), 'utf8');
