/** Where this worker may get a model from. A worker holds one model, so this is set once, before its first download. */
import type { Access } from '../requests.js';

const HUGGING_FACE = 'https://huggingface.co/';

export const access: Access = { hub: HUGGING_FACE, offline: false };

export function setAccess(given: Access): void {
  Object.assign(access, given);
}

/** Hugging Face answers 404 to a request whose Referer is one of some free hosts, such as `workers.dev`. */
export function referrerPolicyFor(url: string): ReferrerPolicy | undefined {
  return [HUGGING_FACE, access.hub].some((hub) => url.startsWith(hub)) ? 'no-referrer' : undefined;
}

/** Offline, only files on the device and on the page's own origin may be asked for. */
export function isOffLimits(url: string): boolean {
  return access.offline && /^https?:/.test(url) && new URL(url).origin !== globalThis.location?.origin;
}
