// Builds a small site with each real generator, and indexes both what it built and its sources.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { command } from '../browser/search-support.mjs';
import { install, runIn, TOOLS } from './tools.mjs';

const WELCOME = ['We sell kettles.'];
const WARRANTY = ['The warranty covers these parts:', 'the lid', 'the base'];
const UPDATES = ['Update the firmware with this command:', 'kettle update --now', 'Unplug the kettle first.'];
const TABS = ['Windows | Run the wizard.', 'Linux | Join the dialout group.'];
const NOISE = ['Is it loud? | It hums.'];
const FOOTNOTE = ['Or switch it off at the wall.'];
const OTHER_PAGES = ['The shop is in Leeds.', 'The kettle now comes in green.'];
const SEE_ALSO = ['See the warranty before you open it.'];

/** `texts` is all that a site says besides what every site says. Only its built pages say `fromTheme`. */
const GENERATORS = {
  hugo: {
    build: ['hugo'],
    output: 'public',
    texts: [...OTHER_PAGES, ...SEE_ALSO],
    fromTheme: ['Phone number | Call us on 020 7946 0123.'],
  },
  jekyll: { build: ['jekyll', 'build'], output: '_site', texts: [...OTHER_PAGES, ...SEE_ALSO] },
  sphinx: {
    installer: 'python',
    build: ['sphinx-build', '.', '_build'],
    output: '_build',
    hasMarkdown: false,
    texts: [
      ...TABS,
      ...FOOTNOTE,
      'class Kettle | A kettle on the network.',
      'class Kettle › boil(degrees), heat(degrees) | Heats the water.',
      'class Kettle › boil(degrees), heat(degrees) › Parameters: | degrees – Where to stop.',
      'class Kettle › boil(degrees), heat(degrees) | It returns at once.',
      'class Kettle | Kettles are found by name.',
    ],
  },
  mkdocs: { installer: 'python', build: ['mkdocs', 'build'], output: 'site', texts: [...TABS, ...NOISE] },
  vitepress: {
    installer: 'npm',
    build: ['vitepress', 'build'],
    output: '.vitepress/dist',
    texts: [...NOISE, 'Windows | wizard.exe', 'Linux | adduser dialout'],
  },
  docusaurus: {
    installer: 'npm',
    build: ['docusaurus', 'build', '--no-minify'],
    output: 'build',
    texts: [...TABS, ...NOISE, ...OTHER_PAGES, 'kettle restart'],
    fromTheme: ['March 9, 2020 · One min read'],
  },
  mdbook: { installer: 'cargo', build: ['mdbook', 'build'], output: 'book', texts: FOOTNOTE },
};

/** Indexes a folder for keywords, and returns the index's pages. */
async function indexed(site, out) {
  await command('index', site, '--out', out, '--keywords-only');
  const { pages } = JSON.parse(await readFile(join(out, 'index.json'), 'utf8'));
  return JSON.parse(await readFile(join(out, pages[0].name), 'utf8'));
}

/** Every line of the pages, after its headings but the section's own, in alphabetical order. */
function linesOf(pages) {
  const lines = ({ heading = '', sentences }) => {
    const inner = heading.replace(/^(\d\. )?(Updates( & fixes)?|Drivers|Scripts)( › )?/, '');
    return sentences.flatMap((text) => text.split('\n')).map((line) => (inner ? `${inner} | ${line}` : line));
  };
  return pages.flatMap((page) => page.paragraphs.flatMap(lines)).sort();
}

/** Checks that each page's address, and each heading's anchor, is in the built site. */
async function assertLinksWork(pages, built) {
  for (const { url, paragraphs } of pages) {
    const file = join(built, decodeURIComponent(url), url.endsWith('.html') ? '' : 'index.html');
    assert.ok(existsSync(file), `${url} was not built`);
    const html = await readFile(file, 'utf8');
    const { anchor } = paragraphs.find(({ heading }) => heading?.includes('Updates')) ?? {};
    if (anchor) assert.match(html, new RegExp(`id="?${anchor}[" >]`), url);
  }
}

for (const [name, { installer, build, output, texts, fromTheme = [], hasMarkdown = true }] of Object.entries(GENERATORS)) {
  test(`${name}: the index has what its pages say, none of their controls, and links that work`, async (t) => {
    await install(build[0], installer);
    // The site stands below the installed packages, so that it can import them.
    const folder = await mkdtemp(join(TOOLS, `${name}-`));
    t.after(() => rm(folder, { recursive: true }));
    const [site, index] = [join(folder, 'site'), join(folder, 'index')];
    await cp(join(import.meta.dirname, 'sites', name), site, { recursive: true });
    await runIn(site, build);

    const built = join(site, output);
    const expected = [...WELCOME, ...WARRANTY, ...UPDATES, ...texts];
    const folders = [[built, [...expected, ...fromTheme]], ...(hasMarkdown ? [[site, expected]] : [])];
    for (const [from, lines] of folders) {
      const pages = await indexed(from, index);
      assert.deepEqual(linesOf(pages), lines.toSorted(), from);
      await assertLinksWork(pages, built);
      const quote = async (words) => (await command('search', words, '--index', index))[0].text;
      assert.equal(await quote('lid'), 'The warranty covers these parts:\n• the lid\n• the base');
      assert.match(await quote('firmware'), /^Update the firmware with this command:\nkettle update --now/);
    }
  });
}
