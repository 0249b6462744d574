import { EmochatError, type ErrorCode } from './error-class.js';

export { EmochatError, type ErrorCode };

/** An error as plain data, which is how it crosses from wasm or between threads. */
export interface Failure {
  code: ErrorCode;
  message: string;
  status?: number;
}

/** Tells our errors from a trap or any other exception. A DOMException does not match, since its code is a number. */
export function isFailure(thrown: unknown): thrown is Failure {
  return typeof (thrown as Partial<Failure> | null | undefined)?.code === 'string';
}

export function toError({ code, message, status }: Failure): EmochatError {
  return new EmochatError(code, message, status);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error || isFailure(thrown) ? thrown.message : String(thrown);
}
