import { EmochatError, messageOf } from '../errors.js';

/** Tries in a row that bring no new byte. */
const MAX_FAILURES = 4;
const FIRST_RETRY_MS = 250;
const STALL_MS = 30_000;
/** How long a cached model waits to hear whether it has changed. */
export const REVALIDATE_MS = 3000;

export interface DownloadOptions {
  from?: number;
  /** Ask for a range even from byte 0. That turns compression off, so the length is the file's. */
  alwaysRange?: boolean;
  /** Make no second try. */
  once?: boolean;
  signal?: AbortSignal;
  /** Sees each response before its body is read, with the position of its first byte. */
  inspect?: (response: Response, start: number) => void;
}

/** The bytes of a URL. When the link breaks or stalls, it goes on from where it was. */
export async function* download(url: string, options: DownloadOptions = {}): AsyncGenerator<Uint8Array> {
  let position = options.from ?? 0;
  for (let failures = 1; ; failures++) {
    try {
      // The last try does without Range: some hosts cut ranges from a compressed copy, which cannot be decoded.
      const ranged = failures < MAX_FAILURES && (position > 0 || options.alwaysRange === true);
      for await (const chunk of attempt(url, position, ranged, options)) {
        position += chunk.length;
        failures = 1;
        yield chunk;
      }
      return;
    } catch (thrown) {
      if (!(thrown instanceof Passing)) throw thrown;
      if (failures === MAX_FAILURES || options.once || options.signal?.aborted) {
        throw new EmochatError('download_failed', `Could not download ${url}: ${thrown.message}`);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, FIRST_RETRY_MS * 2 ** (failures - 1)));
  }
}

/** A failure that another try may get past. */
class Passing extends Error {}

async function* attempt(
  url: string,
  from: number,
  ranged: boolean,
  { signal, inspect }: DownloadOptions,
): AsyncGenerator<Uint8Array> {
  signal?.throwIfAborted();
  const link = new AbortController();
  const hangUp = (): void => link.abort();
  signal?.addEventListener('abort', hangUp);

  async function network<T>(work: Promise<T>): Promise<T> {
    const timer = setTimeout(hangUp, STALL_MS);
    try {
      return await work;
    } catch (thrown) {
      if (link.signal.aborted) throw new Passing('the host went silent. Check the connection and try again.');
      throw new Passing(`${messageOf(thrown)}. Check the connection, and that a host on another origin allows CORS.`);
    } finally {
      clearTimeout(timer);
    }
  }

  try {
    // No If-Range: it would need a CORS preflight, which many static hosts do not answer.
    const headers: HeadersInit = ranged ? { range: `bytes=${from}-` } : {};
    const response = await network(fetch(url, { headers, cache: 'no-store', signal: link.signal }));
    if (response.status === 416) return;
    checkStatus(url, response);
    const start = startOf(response, from);
    if (start > from) throw new Passing('the host sent another range than was asked for.');
    inspect?.(response, start);

    const reader = response.body?.getReader();
    let unwanted = from - start;
    while (reader) {
      const { done, value } = await network(reader.read());
      if (done) return;
      if (value.length > unwanted) yield value.subarray(unwanted);
      unwanted = Math.max(0, unwanted - value.length);
    }
  } finally {
    signal?.removeEventListener('abort', hangUp);
    hangUp();
  }
}

/** A host may ignore Range, and one on another origin may hide Content-Range. */
function startOf(response: Response, asked: number): number {
  if (response.status !== 206) return 0;
  return Number(/^bytes (\d+)-/i.exec(response.headers.get('content-range') ?? '')?.[1] ?? asked);
}

function checkStatus(url: string, { ok, status }: Response): void {
  if (ok) return;
  if (status >= 500 || status === 408 || status === 429)
    throw new Passing(`the host answered ${status}. Try again later.`);
  throw new EmochatError(
    'download_failed',
    `Could not download ${url}: the host answered ${status}. Check the address, and that the file is uploaded and public.`,
  );
}

/** Throws if these first bytes are one of the things that hosts send in place of a model. */
export function refuseImpostor(source: string, bytes: Uint8Array): void {
  const start = new TextDecoder().decode(bytes.subarray(0, 256)).trimStart();
  if (/^<(!doctype|html|head|body|meta|title|script|h1|!--|\?xml)/i.test(start)) {
    throw new EmochatError(
      'invalid_model',
      `${source} is an HTML page, not a model's file. Check the address: many hosts answer a missing file with their front page.`,
    );
  }
  if (start.startsWith('version https://git-lfs')) {
    throw new EmochatError(
      'invalid_model',
      `${source} is a Git LFS pointer, not the file it points to. Run \`git lfs pull\` before uploading, or keep the model out of LFS.`,
    );
  }
}

export function modelChanged(url: string): EmochatError {
  return new EmochatError(
    'model_changed',
    `${url} changed while it was being downloaded, or its host sends no ETag or Last-Modified to resume by. Load it again.`,
  );
}
