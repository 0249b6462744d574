/** The internal methods of an index, which only the elements use. */
import type { EncoderSize, FindResult, QuestionContext } from './protocol.js';
import type { Index } from './types.js';

export const FIND = Symbol.for('emochat.find');
export const MEASURE = Symbol.for('emochat.measure');

export interface Finder extends Index {
  /** Gives the answer and the hits at once. It starts no download, and goes by keywords until there are encoders. */
  [FIND](this: void, question: string, limit: number | undefined, context: QuestionContext, signal?: AbortSignal): Promise<FindResult>;
  [MEASURE](signal: AbortSignal): Promise<EncoderSize>;
}
