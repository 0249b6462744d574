/**
 * This is a file of its own because the package's other bundles take it from index.js, so that a page has one class.
 */

export type ErrorCode =
  // From the engine.
  | 'invalid_input'
  | 'invalid_option'
  | 'empty_input'
  | 'input_too_large'
  | 'context_overflow'
  | 'invalid_model'
  | 'unsupported_model'
  | 'model_too_large'
  | 'unsupported_version'
  | 'emo_only_model'
  | 'invalid_rules'
  | 'invalid_classifier'
  | 'classifier_mismatch'
  | 'invalid_session'
  | 'unknown_session'
  | 'invalid_file'
  | 'queue_full'
  | 'deadline_exceeded'
  | 'bad_output'
  | 'download_failed'
  | 'io'
  | 'out_of_tokens'
  // From the browser.
  | 'model_changed'
  | 'unsupported_browser'
  | 'blocked_by_csp'
  | 'worker_failed'
  | 'worker_crashed'
  | 'storage_failed'
  | 'disposed';

/** Every failure except an abort is one of these. `code` is stable, and the message gives the cause and the remedy. */
export class EmochatError extends Error {
  override readonly name = 'EmochatError';
  /** The HTTP status, if a download failed because its host answered with an error. */
  declare readonly status?: number;

  constructor(
    readonly code: ErrorCode,
    message: string,
    status?: number,
  ) {
    super(message);
    if (status !== undefined) this.status = status;
  }
}
