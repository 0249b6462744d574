// Runs js, html, css and header snippets in Chromium.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REAL, until } from '../browser/support/page.mjs';
import { ROOT } from '../browser/support/server.mjs';
import { bundled, withChecks } from './script.mjs';
import { BLANK, HEAD, withPage } from './site.mjs';
import { TICKETS } from './workspace.mjs';

/** @typedef {import('./docs.test.mjs').Runner} Runner */

/** The reader's own elements that scripts refer to. */
const READERS_MARKUP = '<input id="field"><p id="offer-help" hidden>Can we help?</p>';

/** Runs in the page, and defines the names that snippets use without declaring them. */
async function defineGlobals({ rows, model }) {
  const { load, EmochatError } = await import('/pkg/index.js');
  const { signal } = new AbortController();
  Object.assign(globalThis, { load, EmochatError, rows, signal, text: 'What is the capital of France?' });
  if (model) globalThis.ai = await load({ model });
}

/** Uses each element as a visitor would, until it shows a label or a quote. */
async function useElements(t, page) {
  for (const element of await page.locator('emo-chat, emo-badge').all()) {
    const fieldId = await element.getAttribute('for');
    const field = fieldId ? page.locator(`#${fieldId}`) : element.getByRole('textbox');
    const consent = element.getByRole('button', { name: /download/i });
    const label = element.locator('[part~=mood], [part~=quote]').filter({ hasText: /\S/ }).first();
    let typed = false;
    await until(t, async () => {
      if (await consent.isVisible()) await consent.click();
      if (!typed && (await field.isVisible()) && (await field.isEditable())) {
        await field.fill((await element.getAttribute('index')) ? 'Can I return an opened bag?' : 'I love it, it is wonderful');
        if (!fieldId) await field.press('Enter');
        typed = true;
      }
      return label.isVisible();
    });
  }
}

/** A script that names an element runs on the markup above it. @type {Runner} */
export async function runScript(t, { code, markup }) {
  const html = HEAD + (/emo-(chat|badge)/.test(code) ? markup : '') + READERS_MARKUP;
  const needsModel = /\bai\./.test(code) && !/\bconst ai\b/.test(code);
  await withPage(t, { html, files: { '/snippet.js': await bundled(withChecks(code)) } }, async (page) => {
    await page.evaluate(defineGlobals, { rows: TICKETS, model: needsModel && REAL });
    await page.evaluate(() => import('/snippet.js').then(() => undefined));
    // So that the snippet's handlers run too.
    await page.evaluate(async () => void (await document.querySelector('#field').oninput?.()));
    await useElements(t, page);
  });
}

/** @type {Runner} */
export async function runMarkup(t, { code }) {
  // A page's load event does not wait for a module's top-level await.
  let modules = 0;
  const html = code.replace(
    /(<script type="module">)(.*?)(<\/script>)/gs,
    (_, open, script, close) => `${open}${withChecks(script)}globalThis.finished${modules++} = true;${close}`,
  );
  await withPage(t, { html: HEAD + html }, async (page) => {
    for (let index = 0; index < modules; index++)
      await until(t, () => page.evaluate((name) => name in globalThis, `finished${index}`));
    await useElements(t, page);
  });
}

/** A browser drops what it does not understand in silence, so this counts what is left. @type {Runner} */
export async function runStyle(t, { code }) {
  const elements = readFileSync(join(ROOT, 'pkg/elements.js'), 'utf8');
  for (const [name] of code.matchAll(/--emo-[\w-]+|\bemo-\w+|(?<=::part\()[\w-]+/g))
    assert.ok(elements.includes(name), `The elements have no ${name}.`);
  await withPage(t, { html: `${BLANK}<style>${code}</style>` }, async (page) => {
    const kept = await page.evaluate(() => [...document.styleSheets[0].cssRules].map((rule) => rule.cssText).join(''));
    const declarations = (/** @type {string} */ css) => css.match(/[\w-]+: [^;{}]+[;}]/g)?.length;
    assert.equal(declarations(kept), declarations(code), kept);
  });
}

/** Sends the headers with every file, and labels a text under them. @type {Runner} */
export async function runHeaders(t, { code }) {
  const headers = Object.fromEntries([...code.matchAll(/^(.*?): (.*)$/gm)].map(([, name, value]) => [name, value]));
  await withPage(t, { html: BLANK, headers }, async (page) => {
    const { threads, source } = await page.evaluate(async (model) => {
      await import('/pkg/elements.js');
      const ai = await (await import('/pkg/index.js')).load({ model, threads: 2 });
      return { threads: ai.info.threads, source: (await ai.emo('Hi')).source };
    }, REAL);
    assert.deepEqual([threads, source], [code.includes('Cross-Origin-') ? 2 : 1, 'model']);
  });
}
