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

// A file of its own, which the package's other bundles take from index.js.
export { EmochatError } from './error-class.js';

/** An error as it crosses from wasm, or between threads. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

/** Anything else that is thrown in the worker is a trap. A DOMException's code is a number. */
export function isFailure(thrown: unknown): thrown is Failure {
  return typeof (thrown as Partial<Failure> | null | undefined)?.code === 'string';
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error || isFailure(thrown) ? thrown.message : String(thrown);
}
