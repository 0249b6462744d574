import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { watchedPage } from './app-support.mjs';
import { ROOT, serve } from './support/server.mjs';

export const POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
export const CHAT = '<emo-chat model="models/tiny"></emo-chat>';
export const FIELD = '<label for="review">Review</label><input id="review">';
export const BADGE = '<emo-badge for="review" model="./models/tiny/"></emo-badge>';

/** Stands between the elements and the real library, to record calls, delay answers and put words in a reply. */
const SPY = `
import * as real from '/pkg/index.js';
export * from '/pkg/index.js';
const spy = (window.spy = { loads: 0, disposed: 0, calls: [], drafts: [] });
export async function load(options) {
  spy.loads += 1;
  const ai = await real.load(options);
  const changes = {
    dispose: () => ((spy.disposed += 1), ai.dispose()),
    async emo(text, options) {
      const call = { text, signal: options.signal };
      const emotion = await ai.emo(text, options);
      spy.calls.push(call);
      if (spy.delay) await new Promise((answer) => (call.answer = answer));
      return { ...emotion, text, label: spy.labels?.pop() ?? emotion.label };
    },
    async session(options) {
      const session = (spy.session = await ai.session(options));
      return {
        ...session,
        prefill: (draft) => session.prefill(draft).then(() => spy.drafts.push(draft)),
        async chat(text, options) {
          options.onText(spy.opening ?? '…');
          if (spy.delay) await new Promise((resume) => options.signal.addEventListener('abort', resume));
          const reply = await session.chat(text, { ...options, maxTokens: 4 });
          return { ...reply, reply: (spy.opening ?? '…') + reply.reply };
        },
      };
    },
  };
  return Object.assign(Object.create(ai), changes);
}`;

/** A strict page with `body` in it. `logged` collects what is written to its console. */
export async function openPage(browser, t, body, { lang = 'en', css = '', prepare } = {}) {
  const files = {
    '/': `<!doctype html><html lang="${lang}"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
      <title>Shop</title><link rel="stylesheet" href="page.css">
      <script type="module" src="spied/elements.js"></script><main>${body}</main>`,
    '/page.css': `html { background: Canvas } ${css}`,
    '/spied/index.js': SPY,
    '/spied/elements.js': await readFile(join(ROOT, 'pkg/elements.js')),
  };
  const server = await serve({ files, headers: { 'content-security-policy': POLICY } });
  t.after(() => server.close());
  prepare?.(server);
  const page = await watchedPage(t, await browser.newContext());
  const logged = [];
  page.on('console', (message) => logged.push(message.text()));
  await page.goto(server.url);
  return { server, page, logged, chat: page.locator('emo-chat'), badge: page.locator('emo-badge') };
}
