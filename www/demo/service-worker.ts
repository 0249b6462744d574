// Serves the app's own files from a cache, with the headers that threads need.
// The model passes by untouched: the library keeps the only copy.

declare const self: ServiceWorkerGlobalScope;
/** Written in by scripts/build-site.mjs. `assets` is a folder named after a hash of the whole app. */
declare const SHELL: { assets: string; files: { path: string; integrity?: string }[] };

const { scope } = self.registration;
// Several apps can share an origin, as on GitHub Pages, so each keeps to the caches of its scope.
const CACHE_PREFIX = `emochat-shell ${scope} `;
const CACHE = CACHE_PREFIX + SHELL.assets;

self.addEventListener('install', (event) => event.waitUntil(storeShell()));

self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()));

self.addEventListener('message', (event) => {
  if (event.data === 'activate') void self.skipWaiting();
});

self.addEventListener('fetch', (event) => {
  const { request } = event;
  if (request.method !== 'GET' || !request.url.startsWith(scope)) return;
  const path = request.url.slice(scope.length).replace(/[?#].*/, '');
  if (path === '' || path === 'index.html') {
    event.respondWith(serve(scope, request));
    event.waitUntil(dropOlderShells());
  } else if (path.startsWith('assets-') || path === 'app.webmanifest' || /^manual\/[^/]+\.html$/.test(path)) {
    event.respondWith(serve(scope + path, request));
  }
});

/** All or nothing: a half-uploaded site fails here, and the version in use stays. */
async function storeShell(): Promise<void> {
  const files = await Promise.all(
    SHELL.files.map(
      async ({ path, integrity }) => [path, await fetch(path, { integrity, cache: 'no-cache' })] as const,
    ),
  );
  for (const [path, { ok, status }] of files) if (!ok) throw new Error(`${path} answered ${status}. Is the upload complete?`);
  // Hosts add snippets to HTML, so the page is checked by the folder that it names, not by a hash.
  const page = await fetch(scope, { cache: 'no-cache' });
  if (!page.ok || !(await page.clone().text()).includes(SHELL.assets)) {
    throw new Error(`${scope} is not the page of ${SHELL.assets}. Is the upload complete?`);
  }
  // After a rollback this name exists already, and must move to the end of the list.
  await caches.delete(CACHE);
  const cache = await caches.open(CACHE);
  await Promise.all(files.map(([path, response]) => cache.put(path, response)));
  await cache.put(scope, page);
}

async function serve(address: string, request: Request): Promise<Response> {
  const response =
    (await caches.match(address, { cacheName: CACHE, ignoreVary: true })) ??
    // A tab that still runs the version before asks for that version's worker and wasm.
    (await caches.match(address, { ignoreVary: true })) ??
    (await fetchAndStore(address, request));
  if (response.type === 'opaqueredirect') return response;
  const headers = new Headers(response.headers);
  headers.set('Cross-Origin-Opener-Policy', 'same-origin');
  headers.set('Cross-Origin-Embedder-Policy', 'require-corp');
  return new Response(response.body, { status: response.status, headers });
}

/** For the scripts that only the Manual tab needs. A host's front page in place of a missing script is not kept. */
async function fetchAndStore(address: string, request: Request): Promise<Response> {
  const response = await fetch(request);
  const isPage = response.headers.get('content-type')?.startsWith('text/html') === true;
  if (response.status === 200 && !isPage) await (await caches.open(CACHE)).put(address, response.clone()).catch(() => undefined);
  return response;
}

/** Caches are listed oldest first. Those after ours belong to a version that is waiting its turn. */
async function dropOlderShells(): Promise<void> {
  const tabs = await self.clients.matchAll();
  if (tabs.length > 1) return;
  const names = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX));
  await Promise.all(names.slice(0, Math.max(0, names.indexOf(CACHE))).map((name) => caches.delete(name)));
}

export {};
