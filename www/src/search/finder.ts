/** For the elements, which want the answer, the nearest pages and the verdict on small talk at once. */
import type { Findings } from './protocol.js';
import type { Index } from './types.js';

export const FIND = Symbol.for('emochat.find');

export interface Finder extends Index {
  [FIND](question: string, limit: number, signal: AbortSignal): Promise<Findings>;
}
