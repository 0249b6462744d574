/** Explains errors to a visitor. The errors' own messages are for programmers, and go to the console. */
import { EmochatError, type ErrorCode } from '../index.js';
import type { Words } from './words.js';

/** Codes share their wording when the visitor's remedy is the same. */
const PROBLEMS: Partial<Record<ErrorCode, keyof Words['problems']>> = {
  download_failed: 'network',
  model_changed: 'modelChanged',
  model_too_large: 'memory',
  worker_crashed: 'crashed',
  unsupported_browser: 'browser',
  storage_failed: 'storage',
  input_too_large: 'tooLong',
  context_overflow: 'tooLong',
  queue_full: 'busy',
  deadline_exceeded: 'busy',
  empty_input: 'noAnswer',
  bad_output: 'noAnswer',
  disposed: 'ended',
  worker_failed: 'notStarted',
  unsupported_version: 'notStarted',
  blocked_by_csp: 'site',
  invalid_option: 'site',
  invalid_file: 'site',
  invalid_model: 'site',
  unsupported_model: 'site',
  emo_only_model: 'site',
  invalid_rules: 'site',
  invalid_classifier: 'site',
  classifier_mismatch: 'site',
};

/** What went wrong and what to do next, in the visitor's language. */
export function explain(error: unknown, words: Words): string {
  return words.problems[(error instanceof EmochatError && problemOf(error)) || 'other'];
}

/** If the host has answered, the visitor's connection is not at fault. */
function problemOf({ code, status }: EmochatError): keyof Words['problems'] | undefined {
  if (status === undefined) return PROBLEMS[code];
  return status >= 500 || status === 408 || status === 429 ? 'host' : 'missing';
}

/** Gives the site's developer what `explain` leaves out. */
export function logProblem(error: unknown): void {
  console.error(error instanceof EmochatError ? `emochat: ${error.code}: ${error.message}` : error);
}
