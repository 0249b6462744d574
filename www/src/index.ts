import { assetUrl, checkPlatform, HAS_STORAGE } from '#platform';
import { abortable } from './page/abortable.js';
import { accessOf, addressOf, checkOption, checkOptions, checkText, folderOf, rulesText } from './page/arguments.js';
import { buildsIn, GRAMMAR, supplementsIn } from './page/model-assets.js';
import { DETECTOR } from './page/detector-asset.js';
import { embeddingsRoute } from './page/embeddings.js';
import { createModel } from './page/model.js';
import { requestOnce } from './page/request-once.js';
import { Supervisor } from './page/supervisor.js';
import { embedderSource } from './search/embedder.js';
import { removeModel } from './storage/models.js';
import { removeSession } from './storage/sessions.js';
import type {
  ChatOptions,
  Emochat,
  EmoOptions,
  Emotion,
  LoadOptions,
  Model,
  ModelSize,
  Reply,
  SourceOptions,
} from './types.js';

export { EmochatError, type ErrorCode } from './errors.js';
export { listModels } from './storage/models.js';
export { listSessions } from './storage/sessions.js';
export type * from './types.js';

/** Loads a model into a worker of its own, from the device's cache if it is there. */
export async function load(given?: LoadOptions): Promise<Emochat> {
  checkPlatform();
  const { assets: folder, signal, onProgress, onWarning, hub, offline, cacheDir, ...settings } = checkOptions(given);
  const { model, embedder, only, threads, simd, cache, update, until, rules, ...options } = settings;
  const assets = folderOf('assets', folder);
  checkOption('threads', threads, 'a whole number from 1 up', Number.isSafeInteger(threads) && Number(threads) > 0);
  checkOption('simd', simd, "'simd128'", simd === 'simd128');
  checkOption('cache', cache, 'true or false', typeof cache === 'boolean');
  checkOption('update', update, 'true or false', typeof update === 'boolean');
  checkOption('until', until, "'emo' or 'whole'", until === 'emo' || until === 'whole');
  const access = accessOf({ hub, offline, cacheDir });
  const embeddings = embedderSource('embedder', embedder, access);
  const setup = {
    address: addressOf(model, { language: options.language, only }),
    access,
    builds: buildsIn(assets),
    grammar: assetUrl(GRAMMAR, assets),
    detector: assetUrl(DETECTOR, assets),
    supplements: supplementsIn(assets),
    options: rules === undefined ? options : { ...options, rules: rulesText(rules) },
    threads,
    simd,
    cache: cache !== false && (HAS_STORAGE || access.cacheDir !== undefined),
    revalidate: update ?? true,
    sharedMemory: true,
  };
  const supervisor = await Supervisor.start(setup, { until, onProgress, onWarning, assets }, signal);
  return createModel(supervisor, embeddingsRoute(embeddings, assets, supervisor.disposed), onWarning);
}

let defaultModel: Promise<Emochat> | undefined;

function loadDefault(text: string, options?: { signal?: AbortSignal }): Promise<Emochat> {
  checkText(text);
  const { signal } = checkOptions(options);
  signal?.throwIfAborted();
  defaultModel ??= load({ until: 'emo' }).catch((thrown: unknown) => {
    defaultModel = undefined;
    throw thrown;
  });
  return abortable(defaultModel, signal);
}

/** Labels a text's sentiment with the default model, which loads on first use. */
export async function emo<Label extends string = string>(
  text: string,
  options?: EmoOptions<Label>,
): Promise<Emotion<Label>> {
  return (await loadDefault(text, options)).emo(text, options);
}

/** Replies with the default model, which loads on first use. */
export async function chat(text: string, options?: ChatOptions): Promise<Reply> {
  return (await loadDefault(text, options)).chat(text, options);
}

/** Tells how large a model is, and whether it is on the device, without downloading it. */
export async function modelSize(model?: Model, given?: SourceOptions): Promise<ModelSize> {
  checkPlatform();
  const options = checkOptions(given);
  const assets = folderOf('assets', options.assets);
  const request = { builds: buildsIn(assets), address: addressOf(model, options), access: accessOf({ hub: options.hub }) };
  return requestOnce('modelSize', request, options.signal, assets);
}

/** Removes a model, an index or an embedder that `listModels` names. A copy that is already loaded keeps working. */
export async function deleteModel(id: string): Promise<void> {
  await removeModel(checkText(id, "The model's id"));
}

/** Removes a conversation that `listSessions` names. */
export async function deleteSession(id: string): Promise<void> {
  await removeSession(checkText(id, "The session's id"));
}
