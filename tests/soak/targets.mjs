// The two things under load, behind one interface. `call` resolves to a result, `{ error }` or `{ timedOut }`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { basename, dirname } from 'node:path';
import { launchProfile } from '../browser/support/chromium.mjs';
import { serve } from '../browser/support/server.mjs';
import { startServer } from '../server/support.mjs';

async function server(folder, maxQueue) {
  const server = await startServer(folder, '--max-queue', String(maxQueue));
  const session = async (method, id, body) => {
    const response = await fetch(`${server.url}/sessions/${id}`, { method, body });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text;
  };
  return {
    async call({ kind, text, options, session, limitMs }) {
      const signal = AbortSignal.timeout(limitMs);
      try {
        const input = Array.isArray(text) ? { texts: text } : { text };
        return await server.post(`/${kind.replace('Batch', '/batch')}`, { ...input, session, ...options }, { signal });
      } catch (error) {
        if (signal.aborted) return { timedOut: true };
        throw error;
      }
    },
    openSession: (id, from = '{}') => session('PUT', id, from),
    exportSession: (id) => session('GET', id),
    closeSession: (id) => session('DELETE', id),
    memory: () => 1024 * Number(execFileSync('ps', ['-o', 'rss=', '-p', String(server.child.pid)])),
    close: server.stop,
  };
}

async function browser(folder, maxQueue) {
  const host = await serve({ isolated: true, mounts: { '/models/': dirname(folder) } });
  const context = await launchProfile();
  const close = () => Promise.all([context.close(), host.close()]);
  const page = await context.newPage();
  await page.goto(host.url);
  const load = async (options) => {
    const { load } = await import('/pkg/index.js');
    Object.assign(globalThis, { ai: await load(options), sessions: new Map() });
  };
  await page.evaluate(load, { model: `/models/${basename(folder)}/`, maxQueue }).catch(async (error) => {
    await close();
    throw error;
  });
  const devtools = await context.newCDPSession(page);

  const call = async ({ kind, text, options: { max_tokens: maxTokens, ...options }, session, limitMs }) => {
    const signal = AbortSignal.timeout(limitMs);
    try {
      const owner = session ? globalThis.sessions.get(session) : globalThis.ai;
      return await owner[kind](text, { ...options, maxTokens, signal });
    } catch (error) {
      if (error === signal.reason) return { timedOut: true };
      if (error.name === 'EmochatError') return { error: { code: error.code, message: error.message } };
      throw error;
    }
  };
  const open = async ([id, from]) => void globalThis.sessions.set(id, await globalThis.ai.session({ from }));
  return {
    call: (request) => page.evaluate(call, request),
    openSession: (id, from) => page.evaluate(open, [id, from]),
    exportSession: (id) => page.evaluate((id) => globalThis.sessions.get(id).export(), id),
    closeSession: (id) => page.evaluate((id) => globalThis.sessions.get(id).close().then(() => globalThis.sessions.delete(id)), id),
    /** WebAssembly's memory, and the page's heap after a collection. */
    async memory() {
      await devtools.send('HeapProfiler.collectGarbage');
      const { usedSize } = await devtools.send('Runtime.getHeapUsage');
      return usedSize + (await page.evaluate(async () => (await globalThis.ai.metrics()).memoryBytes));
    },
    close,
  };
}

export const TARGETS = { server, browser };
