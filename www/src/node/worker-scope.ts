/** The globals of a web worker, implemented for a worker thread. The build injects them into both workers' scripts. */
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parentPort } from 'node:worker_threads';
import { messageOf } from '../errors.js';
import type { FromWorker } from '../protocol.js';
import { access } from '../worker/access.js';
import { DiskFolder } from './disk-folder.js';
import { fileResponse } from './file-response.js';

export const isSecureContext = true;
export const crossOriginIsolated = true;

const absent = (): Promise<never> => Promise.reject(new Error('Node has none'));

export const navigator = {
  hardwareConcurrency: availableParallelism(),
  storage: { getDirectory: () => (access.cacheDir ? Promise.resolve(new DiskFolder(fileURLToPath(access.cacheDir))) : absent()) },
  locks: { request: absent },
};

export function postMessage(message: FromWorker): void {
  parentPort!.postMessage(message);
}

/** An unhandled rejection needs no listener here: it ends the thread, which the main thread reports as a crash. */
export function addEventListener(type: string, listener: (event: Event) => void): void {
  parentPort!.addEventListener(type, listener);
}

export function fetch(url: string, request?: RequestInit): Promise<Response> {
  if (!url.startsWith('file:')) return globalThis.fetch(url, request);
  return fileResponse(url, request).catch((thrown: unknown) => {
    const message = `Cannot read a file (${messageOf(thrown)}). A model is a preset's name, a URL, or the path of a packed folder or a .gguf file.`;
    // This ends the worker, because a rejection would be taken for a network error and retried.
    postMessage({ type: 'fatal', failure: { code: 'io', message } });
    return new Promise<never>(() => {});
  });
}
