// Runs every js and html block of the README, with the small real model standing in for whichever it names.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchProfile } from './support/chromium.mjs';
import { ggufOf, host, REAL, until, visit } from './support/page.mjs';
import { ROOT } from './support/server.mjs';

const BLOCKS = [...readFileSync(join(ROOT, 'README.md'), 'utf8').matchAll(/^```(js|html)\n(.*?)^```/gms)];
const HEAD = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
  <script type="importmap">{ "imports": { "emochat": "/pkg/index.js", "emochat/elements": "/pkg/elements.js" } }</script>`;
const STAND_IN = `const get = fetch;
  globalThis.fetch = (url, options) =>
    get(url.endsWith('.wasm') ? url : url.endsWith('.gguf') ? '/model.gguf' : '${REAL}/' + url.split('/').at(-1), options)`;
/** `console.log(x); // 'text'` promises what is printed. */
const PROMISED = /console\.log\(.*\/\/ '([^']*)'$/gm;

test('the README', { timeout: 600_000 }, async (t) => {
  assert.ok(BLOCKS.some(([, language]) => language === 'js'));
  const pkg = join(ROOT, 'pkg');
  const mounts = { '/emochat/': pkg, '/node_modules/emochat/pkg/': pkg };
  const server = await host(t, { isolated: true, mounts, files: { '/': HEAD, '/model.gguf': ggufOf('smollm2-135m') } });
  server.fault(/worker\.js$/, { prelude: STAND_IN });
  const context = await launchProfile();
  t.after(() => context.close());

  for (const [index, [, language, code]] of BLOCKS.entries()) {
    await t.test(`${language} block ${index + 1}: ${code.split('\n')[0]}`, async (t) => {
      const page = await visit(t, context, server.url);
      const logged = [];
      page.on('console', (message) => logged.push(message.text()));
      if (language === 'js') await runScript(server, page, code);
      else await runPage(t, server, page, code);
      for (const [, text] of code.matchAll(PROMISED))
        await until(
          t,
          () => logged.includes(text) || (language === 'js' && assert.fail(`${text} is not in ${logged}`)),
        );
    });
  }
});

async function runScript(server, page, code) {
  const needsModel = /\bai\./.test(code) && !/\bconst ai\b/.test(code);
  server.files['/block.js'] = (needsModel ? `const ai = await emochat.load({ model: '${REAL}' });\n` : '') + code;
  await page.evaluate(() => import('/block.js').then(() => undefined));
}

/** Uses each element as a visitor would. */
async function runPage(t, server, page, code) {
  server.files['/block.html'] = HEAD + code;
  await page.goto(`${server.url}/block.html`);
  for (const element of await page.locator('emo-chat, emo-badge').all()) {
    const fieldId = await element.getAttribute('for');
    const field = fieldId ? page.locator(`#${fieldId}`) : element.getByRole('textbox');
    const consent = element.getByRole('button', { name: /download/i });
    let typed = false;
    await until(t, async () => {
      if (await consent.isVisible()) await consent.click();
      if (!typed && (await field.isVisible()) && (await field.isEditable())) {
        await field.fill('I love it, it is wonderful');
        if (!fieldId) await field.press('Enter');
        typed = true;
      }
      return element
        .getByText(/positive|正面/i)
        .first()
        .isVisible();
    });
  }
}
