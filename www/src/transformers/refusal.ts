import { EmochatError } from '../index.js';

export function unsupported(what: string): EmochatError {
  return new EmochatError('invalid_option', `${what} is not supported by emochat/transformers.`);
}
