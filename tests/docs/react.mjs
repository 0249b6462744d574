// Runs tsx snippets: each is a React component with a text field, and an <output> for its label.
import assert from 'node:assert/strict';
import { transform } from 'esbuild';
import { bundled } from './script.mjs';
import { HEAD, withPage } from './site.mjs';
import { typeErrors } from './typescript.mjs';

const RENDER = `import { StrictMode } from 'react';
  import { createRoot } from 'react-dom/client';
  createRoot(document.querySelector('main')).render(<StrictMode><Review /></StrictMode>);`;

/** Runs in the page. It types three texts at once, and a fourth while the third is with the model. */
function typeQuickly() {
  const field = document.querySelector('textarea');
  const type = (text) => {
    // React does not see a value that is set through its own wrapper.
    Reflect.set(HTMLTextAreaElement.prototype, 'value', text, field);
    field.dispatchEvent(new Event('input', { bubbles: true }));
  };
  const post = Worker.prototype.postMessage;
  globalThis.sent = [];
  Worker.prototype.postMessage = function (message) {
    post.call(this, message);
    globalThis.sent.push(message.request?.task?.emo ?? message.method ?? message.type);
    if (message.request?.task?.emo === 'I hate it') queueMicrotask(() => type('I love it, it is wonderful'));
  };
  ['I', 'I hate', 'I hate it'].forEach(type);
}

/** @type {import('./docs.test.mjs').Runner} */
export async function runComponent(t, { code }) {
  assert.deepEqual(typeErrors(code), []);
  const script = await transform(code + RENDER, { loader: 'tsx', jsx: 'automatic' });
  const html = `${HEAD}<main></main><script type="module" src="/snippet.js"></script>`;
  await withPage(t, { html, files: { '/snippet.js': await bundled(script.code) } }, async (page) => {
    await page.locator('textarea').waitFor();
    await page.evaluate(typeQuickly);
    await page.locator('output', { hasText: 'positive' }).waitFor({ timeout: 0 });
    const sent = await page.evaluate(() => globalThis.sent);
    assert.deepEqual(sent, ['load', 'I hate it', 'cancel', 'I love it, it is wonderful']);
  });
}
