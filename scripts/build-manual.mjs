// Writes docs/ as web pages with their index, for the demo's Manual tab: node scripts/build-manual.mjs EMOCHAT OUT
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Marked } from 'marked';

const DOCS = fileURLToPath(new URL('../docs', import.meta.url));
const HEAD = `<!doctype html><html lang="en"><meta charset="utf-8"><title>emochat manual</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<style>
  body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.6 system-ui, sans-serif }
  pre, table { display: block; overflow-x: auto }
  td, th { padding: 0.3em 0.8em; border-bottom: 1px solid #8884; text-align: left }
</style>`;

const markdown = new Marked({
  renderer: {
    heading({ tokens, depth, text }) {
      const id = text.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-');
      return `<h${depth} id="${id}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
    // The site has the manual's pages, and none of the repository's other files.
    link(token) {
      if (token.href.startsWith('../')) return this.parser.parseInline(token.tokens);
      token.href = token.href.replace(/^([\w-]+)\.md/, '$1.html');
      return false;
    },
    // The pictures show the app that the reader is in, and the site does not have them.
    image: () => '',
  },
});

const [emochat, out] = process.argv.slice(2);
mkdirSync(out, { recursive: true });
for (const name of readdirSync(out).filter((name) => name.endsWith('.html'))) rmSync(join(out, name));
for (const name of readdirSync(DOCS).filter((name) => name.endsWith('.md'))) {
  const body = markdown.parse(readFileSync(join(DOCS, name), 'utf8'));
  writeFileSync(join(out, name.replace(/md$/, 'html')), `${HEAD}<main>${body}</main>`);
}
execFileSync(emochat, ['index', out, '--out', join(out, 'index'), '--base', 'manual/'], { stdio: 'inherit' });
