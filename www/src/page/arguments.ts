/** Checks the arguments that the page uses itself or must be able to post to the worker. The engine checks the rest. */
import { HAS_STORAGE, urlOf } from '#platform';
import { EmochatError, messageOf, type ErrorCode } from '../errors.js';
import type { ModelAddress } from '../protocol.js';
import type { Access } from '../requests.js';
import type { Classifier, DownloadSettings, Model, Rules, SourceOptions } from '../types.js';

function kindOf(value: unknown): string {
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  return Array.isArray(value) ? 'an array' : typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

function argumentError(code: ErrorCode, name: string, expected: string, value: unknown): EmochatError {
  return new EmochatError(code, `${name} must be ${expected}, not ${kindOf(value)}.`);
}

export function checkText(value: unknown, name = 'The text'): string {
  if (typeof value !== 'string') throw argumentError('invalid_input', name, 'a string', value);
  return value;
}

export function checkList<T>(value: readonly T[], name: string, checkItem: (item: T, name: string) => T): T[] {
  if (!Array.isArray(value)) throw argumentError('invalid_input', name, 'an array', value);
  return Array.from(value, (item: T, index) => checkItem(item, `${name}[${index}]`));
}

/** Throws unless the option is valid or absent. */
export function checkOption(name: string, value: unknown, expected: string, valid: boolean): void {
  if (value !== undefined && !valid) throw argumentError('invalid_option', `The option ${name}`, expected, value);
}

/** Checks the signal and the callbacks, and returns a copy without the options that are `undefined`. */
export function checkOptions<T extends object>(options: T | undefined): Partial<T> {
  if (options === undefined) return {};
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw argumentError('invalid_option', 'The options', 'an object', options);
  }
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (name === 'signal') checkOption(name, value, 'an AbortSignal', isSignal(value));
    if (/^on[A-Z]/.test(name)) checkOption(name, value, 'a function', typeof value === 'function');
  }
  return Object.fromEntries(given.map(([name, value]) => [name, copyOfList(value)])) as Partial<T>;
}

/** A list from a UI framework is often a proxy, which cannot be posted to a worker. */
function copyOfList(value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  return value.map((item: unknown) => (typeof item === 'object' && item !== null ? { ...item } : item));
}

/** This checks by shape, since a signal from another frame is no instance of this frame's class. */
function isSignal(value: unknown): boolean {
  return typeof (value as Partial<AbortSignal> | null)?.throwIfAborted === 'function';
}

/** This checks by shape, since a UI framework may pass a proxy. Null counts as absent, as for the engine's options. */
export function classifierText(classifier: Classifier | string | null | undefined): string | undefined {
  if (classifier === undefined || classifier === null || typeof classifier === 'string') return classifier ?? undefined;
  const isClassifier = typeof classifier.classify === 'function' && typeof classifier.export === 'function';
  checkOption('classifier', classifier, 'what learn() or classifier() resolves to, or its exported text', isClassifier);
  return classifier.export();
}

function jsonText(document: unknown, name: string, code: ErrorCode): string {
  if (typeof document === 'string') return document;
  if (typeof document !== 'object' || document === null) throw argumentError(code, name, 'an object or JSON text', document);
  try {
    return JSON.stringify(document);
  } catch (thrown) {
    throw new EmochatError(code, `${name} cannot be written as JSON: ${messageOf(thrown)}`);
  }
}

export function rulesText(rules: Rules): string {
  return jsonText(rules, 'The rules', 'invalid_rules');
}

export function schemaText(schema: unknown): string | undefined {
  if (schema === undefined || schema === null) return undefined;
  // A Zod schema is refused, because its fields would be read as a JSON Schema that allows anything.
  checkOption('schema', schema, 'a JSON Schema, such as z.toJSONSchema() gives', !Object.hasOwn(schema, '_def') && !Object.hasOwn(schema, 'def'));
  return jsonText(schema === true ? {} : schema, 'The schema', 'invalid_option');
}

export function accessOf({
  hub = 'https://huggingface.co',
  offline = false,
  cacheDir,
}: Pick<SourceOptions, 'hub'> & DownloadSettings): Access {
  checkOption('offline', offline, 'true or false', typeof offline === 'boolean');
  const folder = HAS_STORAGE ? undefined : folderOf('cacheDir', cacheDir);
  checkOption('cacheDir', folder, "a folder's path", folder?.startsWith('file:') === true);
  return { hub: resolve('hub', hub, 'a URL').replace(/\/?$/, '/'), offline, cacheDir: folder };
}

export function addressOf(model: Model | undefined, { language = 'en', only }: SourceOptions): ModelAddress {
  checkOption('language', language, "'en' or 'zh'", language === 'en' || language === 'zh');
  checkOption('only', only, "'emo'", only === 'emo');
  const address = { language, only };
  if (model === undefined || model instanceof Blob) return { ...address, model };
  return { ...address, url: resolve('model', model, 'a preset name, a URL or a File'), model: String(model) };
}

/** Resolves an option that names a folder to a URL with a trailing slash. */
export function folderOf(name: string, given?: string | URL): string | undefined {
  return given === undefined ? given : resolve(name, given, "a folder's URL").replace(/\/?$/, '/');
}

/** Refuses unknown options, for calls that do not reach the engine's own check. */
export function refuseUnknownOptions(others: object): void {
  const [name] = Object.keys(others);
  if (name !== undefined) throw new EmochatError('invalid_option', `There is no option ${name}.`);
}

function resolve(name: string, url: string | URL, expected: string): string {
  checkOption(name, url, expected, url instanceof URL || (typeof url === 'string' && url.trim() !== ''));
  try {
    return urlOf(url);
  } catch {
    throw argumentError('invalid_option', `The option ${name}`, expected, url);
  }
}
