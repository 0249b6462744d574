/** Keeps an index's files on the device. Where there is no room or no Cache API, they are fetched each time. */

const NAME = 'emochat-search-1';

async function using<T>(act: (cache: Cache) => Promise<T>): Promise<T | undefined> {
  try {
    return await act(await caches.open(NAME));
  } catch {
    return undefined;
  }
}

export function stored(url: string): Promise<Uint8Array | undefined> {
  return using(async (cache) => {
    const response = await cache.match(url);
    return response && new Uint8Array(await response.arrayBuffer());
  });
}

export function store(url: string, bytes: Uint8Array): Promise<void> {
  return using((cache) => cache.put(url, new Response(bytes as BodyInit)));
}

/** Deletes the files of `folder` itself that are not among `names`. */
export function keepOnly(folder: string, names: string[]): Promise<void> {
  return using(async (cache) => {
    for (const request of await cache.keys()) {
      const name = request.url.slice(folder.length);
      if (request.url.startsWith(folder) && !name.includes('/') && !names.includes(name)) await cache.delete(request);
    }
  });
}
