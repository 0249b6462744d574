/** The wasm modules beside the core. Their values and their errors cross as JSON. */
import { EmochatError, type Failure } from '../errors.js';
import { compile } from './compile.js';

type Instantiate = (source: { module_or_path: WebAssembly.Module }) => Promise<unknown>;

const started = new Map<Instantiate, Promise<unknown>>();

/** Fetches a module at its first use. After a failure, the next use tries again. */
export function start(instantiate: Instantiate, url: string): Promise<unknown> {
  const starting = started.get(instantiate) ?? compile(url).then((module) => instantiate({ module_or_path: module }));
  started.set(instantiate, starting);
  starting.catch(() => started.delete(instantiate));
  return starting;
}

export function call<T>(binding: () => T): T {
  try {
    return binding();
  } catch (thrown) {
    if (typeof thrown !== 'string') throw thrown;
    const { code, message } = JSON.parse(thrown) as Failure;
    throw new EmochatError(code, message);
  }
}

/** Rust refuses half an emoji, which an encoder turns into U+FFFD. */
export function toJson(value: unknown): string {
  const mend = (text: string): string => text.replace(/\p{Surrogate}/gu, '\ufffd');
  return JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'string' ? mend(inner) : inner));
}
