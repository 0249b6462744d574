import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { launchProfile } from '../tests/browser/support/chromium.mjs';
import { serve } from '../tests/browser/support/server.mjs';
import { PEER_MODELS, PEERS, ROOT } from './paths.mjs';
import { progress } from './report.mjs';

/**
 * @typedef {import('./engines.mjs').Engine} Engine
 * @typedef {import('./page/host.mjs').Call} Call
 * @typedef {Awaited<ReturnType<typeof openSite>>} Site
 */

const LOAD_PATIENCE_MS = 30_000;
const PEER_TRIES = 5;
const RUNTIME_MOUNTS = {
  '/pkg/': join(ROOT, 'pkg'),
  '/peers/': join(PEERS, 'node_modules'),
  '/candle/': join(PEERS, 'candle'),
};

class Stall extends Error {}

/**
 * Does `work` in a new tab. onnxruntime-web now and then never ends a load with threads, so a peer gets another tab.
 * @template Result
 * @param {Site} site
 * @param {Engine} engine
 * @param {(tab: Awaited<ReturnType<Site['openTab']>>) => Promise<Result>} work
 */
export async function inNewTab(site, engine, work) {
  for (let tries = 1; ; tries++) {
    const tab = await site.openTab();
    try {
      return await work(tab);
    } catch (error) {
      await tab.close();
      if (!(error instanceof Stall) || engine.ours || tries === PEER_TRIES) throw error;
      progress(`${error.message} Trying again.`);
    }
  }
}

/**
 * An origin and a Chromium with a profile on disk, for one engine alone. What a tab stores, the next finds.
 * The page is cross-origin isolated, and may cache scripts and so their compiled code.
 */
export async function openSite() {
  const mounts = { ...RUNTIME_MOUNTS, '/page/': join(ROOT, 'bench/page'), '/peer-models/': PEER_MODELS };
  const server = await serve({ mounts, isolated: true, headers: { 'cache-control': 'max-age=86400' } });
  // Left on, the HTTP cache would write a second copy of every model.
  server.fault(/models\//, { headers: { 'cache-control': 'no-store' } });
  const context = await launchProfile().catch(async (error) => {
    await server.close();
    throw error;
  });

  return {
    async openTab() {
      const page = await context.newPage();
      page.on('pageerror', (error) => progress(`A page threw: ${error.message}`));
      await page.goto(server.url);
      return {
        /** Gives the milliseconds that it took. @type {(engine: Engine, options: object) => Promise<number>} */
        load: ({ name, ours, page: settings }, options) =>
          Promise.race([
            page.evaluate(
              async (options) => {
                const { openEngine } = await import('/page/host.mjs');
                const started = performance.now();
                globalThis.call = await openEngine(options);
                return performance.now() - started;
              },
              { ...settings, ...options },
            ),
            // Ours get no second try, and so more time.
            sleep(LOAD_PATIENCE_MS * (ours ? PEER_TRIES : 1), null, { ref: false }).then(() => {
              throw new Stall(`${name} did not load.`);
            }),
          ]),
        /** @type {Call} */
        call: (method, argument) => page.evaluate((call) => globalThis.call(...call), [method, argument]),
        close: () => page.close(),
      };
    },

    /** Starts watching; the function returned gives the bytes by which the processes' peaks passed their sizes now. */
    async watchMemory() {
      // Lets the last tab's process end, and this one's finish starting.
      await sleep(500);
      const session = await context.browser().newBrowserCDPSession();
      const { processInfo } = await session.send('SystemInfo.getProcessInfo');
      await session.detach();
      const ids = processInfo.map(({ id }) => id);
      // Linux resets a process's peak resident size to its present one on a 5.
      await Promise.all(ids.map((id) => writeFile(`/proc/${id}/clear_refs`, '5').catch(ignoreEnded)));
      const before = await Promise.all(ids.map(peakBytes));
      return async () => {
        const after = await Promise.all(ids.map(peakBytes));
        return after.reduce((sum, bytes, index) => sum + Math.max(0, bytes - before[index]), 0);
      };
    },

    /** The gzipped size of the engine's own scripts and wasm, as requested so far. */
    async requestedRuntimeBytes() {
      let bytes = 0;
      for (const path of new Set(server.requests.map((request) => request.path))) {
        const mount = Object.entries(RUNTIME_MOUNTS).find(([prefix]) => path.startsWith(prefix));
        if (mount) bytes += gzipSync(await readFile(path.replace(mount[0], `${mount[1]}/`)), { level: 9 }).length;
      }
      return bytes;
    },

    modelRequests: () => server.requests.filter(({ path }) => /\.(bin|gguf|data)$/.test(path)).length,

    async close() {
      await context.close();
      await server.close();
    },
  };
}

/** @param {NodeJS.ErrnoException} error */
function ignoreEnded(error) {
  if (error.code !== 'ENOENT' && error.code !== 'ESRCH') throw error;
  return '';
}

/** @param {number} processId */
async function peakBytes(processId) {
  const status = await readFile(`/proc/${processId}/status`, 'utf8').catch(ignoreEnded);
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0);
}

/** @type {Map<string, Promise<Site>>} */
const sites = new Map();

/** The engine's site, which keeps its model until `closeSites`. @param {Engine} engine */
function siteOf({ page: { module, model, settings } }) {
  const key = [module, model, settings?.simd].join();
  if (!sites.has(key)) sites.set(key, openSite());
  return sites.get(key);
}

export async function closeSites() {
  for (const outcome of await Promise.allSettled(sites.values())) {
    if (outcome.status === 'fulfilled') await outcome.value.close();
  }
}

/** @type {Promise<unknown>} */
let lastStart = Promise.resolve();

/**
 * Engines load one at a time, so that a slow load can be told from a stalled one.
 * @type {(engine: Engine, options: object) => Promise<import('./engines.mjs').Running>}
 */
export function startInBrowser(engine, options) {
  const started = lastStart.then(async () =>
    inNewTab(await siteOf(engine), engine, async (tab) => {
      await tab.load(engine, options);
      progress(`${engine.name} is loaded`);
      return { ...engine, call: tab.call, close: tab.close };
    }),
  );
  lastStart = started.catch(() => {});
  return started;
}
