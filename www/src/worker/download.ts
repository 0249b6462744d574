import { EmochatError, messageOf } from '../errors.js';
import { isOffLimits, referrerPolicyFor } from './access.js';

/** How long a download retries without a new byte. It is long enough for a tunnel, a lift or a change of network. */
const OUTAGE_MS = 120_000;
/** A host that has never answered gets about 8 seconds of retries, since the address or its CORS may be wrong. */
const FIRST_CONTACT_RETRIES = 5;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;
/** After this many range responses in a row that cannot be decoded, the next request has no Range header. */
const UNDECODABLE_RANGES = 3;
const STALL_MS = 30_000;
/** How long a load waits for the host to say whether a cached model has changed. */
export const REVALIDATE_MS = 3000;

export interface DownloadOptions {
  from?: number;
  /** Ask for a range even from byte 0. That turns compression off, so the length is the file's. */
  alwaysRange?: boolean;
  /** How to use the browser's HTTP cache. By default it is not used, as a model is stored elsewhere. */
  cache?: RequestCache;
  /** The file is one of the package's, which are fetched even when downloads are off. */
  ofPackage?: boolean;
  /** Do not retry. */
  once?: boolean;
  /** How long to retry without a new byte. */
  outageMs?: number;
  signal?: AbortSignal;
  /** Called with each response before its body is read, and with the file position of its first byte. */
  inspect?: (response: Response, start: number) => void;
}

/** The origins that have answered this worker. */
const reached = new Set<string>();

/** Requests a model's file. If downloads are off it throws at once, and is not retried. */
export function fetchFromHost(url: string, request: RequestInit): Promise<Response> {
  if (!isOffLimits(url)) return fetch(url, { ...request, referrerPolicy: referrerPolicyFor(url) });
  throw new EmochatError(
    'download_failed',
    `${url} is not on this device, and downloads are off. Load it once without \`offline\`, which emochat/transformers sets for local_files_only and env.allowRemoteModels.`,
  );
}

/** Yields the bytes at a URL. When the connection breaks or stalls, the download resumes where it stopped. */
export async function* download(url: string, options: DownloadOptions = {}): AsyncGenerator<Uint8Array> {
  let position = options.from ?? 0;
  // These count from the last new byte. Waits are summed and not clocked, so time in a frozen tab does not count.
  let [failures, waitedMs, undecodable] = [0, 0, 0];
  for (;;) {
    try {
      const ranged = undecodable < UNDECODABLE_RANGES && (position > 0 || options.alwaysRange === true);
      for await (const chunk of attempt(url, position, ranged, options)) {
        position += chunk.length;
        failures = waitedMs = undecodable = 0;
        yield chunk;
      }
      return;
    } catch (thrown) {
      if (!(thrown instanceof TransientError)) throw thrown;
      if (thrown.countsAsStall) waitedMs += STALL_MS;
      undecodable = thrown.mayBeUndecodable && (await isReachable(url)) ? undecodable + 1 : 0;
      const neverReached = failures >= FIRST_CONTACT_RETRIES && !reached.has(new URL(url).origin);
      if (waitedMs >= (options.outageMs ?? OUTAGE_MS) || neverReached || options.once || options.signal?.aborted) {
        throw new EmochatError('download_failed', `Could not download ${url}: ${thrown.message}`, thrown.status);
      }
    }
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** failures++, LONGEST_PAUSE_MS);
    waitedMs += pauseMs;
    await pause(pauseMs, options.signal);
  }
}

export async function downloadWhole(
  url: string,
  options?: DownloadOptions,
  onBytes?: (bytes: number) => void,
): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: BlobPart[] = [];
  for await (const chunk of download(url, options)) {
    chunks.push(chunk as BlobPart);
    onBytes?.(chunk.length);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** Chromium reports a compressed range and a dead connection alike. This request fails only for the latter. */
function isReachable(url: string): Promise<boolean> {
  const signal = AbortSignal.timeout(REVALIDATE_MS);
  return fetch(url, { method: 'HEAD', cache: 'no-store', signal, referrerPolicy: referrerPolicyFor(url) }).then(
    () => true,
    () => false,
  );
}

function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      signal?.removeEventListener('abort', end);
      resolve();
    };
    signal?.addEventListener('abort', end);
    setTimeout(end, ms);
  });
}

/** A failure that is worth a retry. */
class TransientError extends Error {
  /** The attempt stalled, or delivered only bytes that had arrived before. */
  countsAsStall = false;
  /** Some hosts cut ranges from a compressed copy, and the request then fails before its first byte. */
  mayBeUndecodable = false;
  status?: number;
}

async function* attempt(
  url: string,
  from: number,
  ranged: boolean,
  { signal, inspect, ofPackage, cache = 'no-store' }: DownloadOptions,
): AsyncGenerator<Uint8Array> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  signal?.addEventListener('abort', abort);

  let mayBeCompressedRange = ranged;
  let repeats = false;

  async function network<T>(work: Promise<T>): Promise<T> {
    const timer = setTimeout(abort, STALL_MS);
    try {
      return await work;
    } catch (thrown) {
      const stalled = controller.signal.aborted;
      const failure = new TransientError(
        stalled
          ? 'the host went silent. Check the connection and try again.'
          : `${messageOf(thrown)}. Check the connection, and that a host on another origin allows CORS.`,
      );
      failure.countsAsStall = stalled || repeats;
      failure.mayBeUndecodable = !stalled && mayBeCompressedRange;
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  try {
    // If-Range is not sent, because it would need a CORS preflight, which many static hosts do not answer.
    const headers: HeadersInit = ranged ? { range: `bytes=${from}-` } : {};
    const response = await network((ofPackage ? fetch : fetchFromHost)(url, { headers, cache, signal: controller.signal }));
    reached.add(new URL(url).origin);
    if (response.status === 416) return;
    checkStatus(url, response);
    const start = startOf(response, from);
    if (start > from) throw new TransientError('the host sent another range than was asked for.');
    inspect?.(response, start);
    // A cross-origin response hides its Content-Encoding, so it may be compressed.
    mayBeCompressedRange &&= response.type === 'cors' || response.headers.has('content-encoding');

    const reader = response.body?.getReader();
    let unwanted = from - start;
    while (reader) {
      const { done, value } = await network(reader.read());
      if (done) return;
      mayBeCompressedRange = false;
      repeats = value.length <= unwanted;
      if (!repeats) yield value.subarray(unwanted);
      unwanted = Math.max(0, unwanted - value.length);
    }
  } finally {
    signal?.removeEventListener('abort', abort);
    abort();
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
    throw Object.assign(new TransientError(`the host answered ${status}. Try again later.`), { status });
  throw new EmochatError(
    'download_failed',
    `Could not download ${url}: the host answered ${status}. Check the address, and that the file is uploaded and public.`,
    status,
  );
}

/** Throws if a file starts like an HTML page or a Git LFS pointer, which hosts often send in place of a model. */
export function refusePlaceholderFile(source: string, bytes: Uint8Array): void {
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
