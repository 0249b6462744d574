/** Reads a preset's GGUF from the hub, and checks it against the SHA-256 that the hub publishes. */
import { EmochatError } from '../errors.js';
import { access } from './access.js';
import { BLOCK_BYTES } from './checksum.js';
import { Hasher, type Preset } from './runtime.js';
import { download, fetchFromHost } from './download.js';
import { readGguf } from './gguf.js';
import type { ReadContext } from './parts.js';
import { post, warn } from './port.js';

const HASH_TIMEOUT_MS = 30_000;
/** The largest pointer file that Git LFS allows. */
const POINTER_BYTES = 1024;

export function hubUrl({ repository, file }: Preset): string {
  return `${access.hub}${repository}/resolve/main/${file}`;
}

export async function* readHubFile(context: ReadContext): AsyncGenerator<Uint8Array> {
  const { record, cache } = context;
  // A cached file is verified by its own checksums.
  if (record === cache.whole) {
    yield* readGguf(context);
    return;
  }

  const hasher = new Hasher();
  let published: Promise<string | undefined> | undefined;
  const differs = async (): Promise<boolean> => ![undefined, hasher.hex()].includes(await published);
  let position = 0;
  for await (const chunk of readGguf(context)) {
    published ??= publishedHash(record.id);
    // The chunk is hashed in small pieces, because each is copied into wasm memory.
    for (let start = 0; start < chunk.length; start += BLOCK_BYTES)
      hasher.update(chunk.subarray(start, start + BLOCK_BYTES));
    position += chunk.length;
    // The last chunk of a wrong file is withheld, so that the model never becomes able to reply.
    if (position === record.size && (await differs())) break;
    yield chunk;
  }

  if (await differs()) {
    await cache.discard('partial.json');
    const message = `${record.id} does not match the SHA-256 hash that the hub gives for it. Load it again, or name another hub.`;
    // This ends the worker, because the layers that have loaded could otherwise still label texts.
    post({ type: 'fatal', failure: { code: 'download_failed', message } });
    throw new EmochatError('download_failed', message);
  }
  if (!(await published)) warn('not_verified', `The hub gave no hash for ${record.id}, so the file was not checked.`);
}

async function publishedHash(url: string): Promise<string | undefined> {
  const failed = (): undefined => undefined;
  return (await hashInHeaders(url).catch(failed)) ?? hashInPointer(url).catch(failed);
}

/** An ETag is trusted only beside `x-repo-commit`. That of the CDN which the hub redirects to is no SHA-256. */
async function hashInHeaders(url: string): Promise<string | undefined> {
  const signal = AbortSignal.timeout(HASH_TIMEOUT_MS);
  const { headers } = await fetchFromHost(url, { method: 'HEAD', redirect: 'manual', cache: 'no-store', signal });
  const tag = headers.get('x-linked-etag') ?? (headers.has('x-repo-commit') ? headers.get('etag') : null);
  return /\b[0-9a-f]{64}\b/.exec(tag ?? '')?.[0];
}

/** A browser hides a redirect's headers, but it can read the file's Git LFS pointer. */
async function hashInPointer(url: string): Promise<string | undefined> {
  let pointer = '';
  const options = { once: true, signal: AbortSignal.timeout(HASH_TIMEOUT_MS) };
  for await (const chunk of download(url.replace('/resolve/main/', '/raw/main/'), options)) {
    pointer += new TextDecoder().decode(chunk.subarray(0, POINTER_BYTES));
    if (pointer.length >= POINTER_BYTES || chunk.length >= POINTER_BYTES) break;
  }
  return /^oid sha256:([0-9a-f]{64})$/m.exec(pointer)?.[1];
}
