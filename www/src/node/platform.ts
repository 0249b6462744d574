/** `page/platform.ts` for Node, where an address may be a path and a worker is a worker thread. */
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { EmochatError } from '../errors.js';
import type { Asset } from '../page/assets.js';
import { WorkerThread } from './worker-thread.js';

/** Node has no cache of models, unless the option `cacheDir` names a folder for one. */
export const HAS_STORAGE: boolean = false;

/** The folder in which the command keeps its models too. */
export function usualCacheDir(): string | undefined {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'emochat');
}

/** Node has all that the package needs. */
export function checkPlatform(): void {}

export function urlOf(address: string | URL): string {
  const text = String(address);
  // A scheme of one letter is a drive on Windows.
  return /^[a-z][a-z\d+.-]+:/i.test(text) ? new URL(text).href : pathToFileURL(text).href;
}

export function assetUrl({ name }: Pick<Asset, 'name'>, folder?: string): string {
  if (folder !== undefined) return folder + name;
  if (!import.meta.url) throw missing("This bundle has no import.meta.url to find the package's files by.");
  // This avoids `new URL(…, import.meta.url)`, which a framework's server build would turn into an address for the
  // page.
  return urlOf(join(dirname(fileURLToPath(import.meta.url)), '..', name));
}

const scriptUrl = ({ name }: Asset, folder?: string): string => assetUrl({ name: `node/${name}` }, folder);

export function startWorker(script: Asset, folder?: string): WorkerThread {
  const url = scriptUrl(script, folder);
  if (!url.startsWith('file:')) throw missing(`Node cannot run a worker from ${url}.`);
  return new WorkerThread(fileURLToPath(url));
}

export function workerFailed(script: Asset, folder?: string): Promise<EmochatError> {
  return Promise.resolve(missing(`${fileURLToPath(scriptUrl(script, folder))} is missing.`));
}

function missing(cause: string): EmochatError {
  return new EmochatError(
    'worker_failed',
    `${cause} Leave emochat out of the server's bundle, or give the path of its pkg folder in the option \`assets\`.`,
  );
}
