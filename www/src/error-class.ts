import type { ErrorCode } from './errors.js';

/** Every failure but an abort. `code` is stable; the message names the cause and the way out. */
export class EmochatError extends Error {
  override readonly name = 'EmochatError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}
