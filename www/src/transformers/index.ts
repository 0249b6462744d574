/** `emochat/transformers`: four of transformers.js's pipelines, with its arguments and its results. */
import { usualCacheDir } from '#platform';
import { EmochatError, load, type Emochat, type LoadOptions, type LoadProgress } from '../index.js';
import { loadEmbedder } from '../search/index.js';
import { sentiment, zeroShot } from './classification.js';
import { features } from './features.js';
import { generation } from './generation.js';

export { Tensor } from './features.js';
export { TextStreamer } from './generation.js';

/** A page may set transformers.js's other fields here too. They have no effect. */
export const env: Record<string, unknown> & {
  /** The model that replaces one named on the Hugging Face hub, for classification and generation. */
  model?: string | URL;
  /** The embedder that replaces one named on the hub, for feature extraction. */
  embedder?: string | URL;
  /** False has the effect of `local_files_only` on every pipeline. */
  allowRemoteModels: boolean;
  /** The hub that presets and published embedders come from. */
  remoteHost: string;
  /** Under Node, whether downloads are kept on the disk. */
  useFSCache: boolean;
  /** Where they are kept. By default it is the command's cache folder. */
  cacheDir?: string | null;
  backends: { onnx: { wasm: Record<string, unknown> } };
} = { allowRemoteModels: true, remoteHost: 'https://huggingface.co/', useFSCache: true, backends: { onnx: { wasm: {} } } };

interface PipelineOptions extends Record<string, unknown> {
  local_files_only?: boolean;
  cache_dir?: string | null;
  progress_callback?: (progress: { status: string; file?: string; progress?: number; loaded?: number; total?: number }) => void;
}

const ON_MODEL = {
  'sentiment-analysis': sentiment,
  'text-classification': sentiment,
  'zero-shot-classification': zeroShot,
  'text-generation': generation,
};

type Pipelines = { [Task in keyof typeof ON_MODEL]: ReturnType<(typeof ON_MODEL)[Task]> } & {
  'feature-extraction': ReturnType<typeof features>;
};

export type Pipeline<Task extends keyof Pipelines> = Pipelines[Task] & { dispose(): Promise<void> };

const isHubName = (model: unknown): model is string => /^\w[\w.-]*\/[\w.-]+$/.test(String(model)) && !String(model).endsWith('.gguf');

export async function pipeline<Task extends keyof Pipelines>(
  task: Task,
  model?: string | URL | null,
  { progress_callback: report, local_files_only, cache_dir }: PipelineOptions = {},
): Promise<Pipeline<Task>> {
  const onProgress = ({ loaded, total }: LoadProgress): void =>
    report?.({ status: 'progress', file: 'model', progress: total && (100 * loaded) / total, loaded, total });
  const source = {
    hub: env.remoteHost,
    offline: Boolean(local_files_only) || !env.allowRemoteModels,
    cacheDir: env.useFSCache ? (cache_dir ?? env.cacheDir ?? usualCacheDir()) : undefined,
  };
  const make = Object.entries(ON_MODEL).find(([name]) => name === task)?.[1];
  let run: object;
  let owner: Pick<Emochat, 'dispose'>;
  report?.({ status: 'initiate', file: 'model' });
  if (task === 'feature-extraction') {
    // Vectors of another model would not match those that the page has stored, so only `env.embedder` replaces it.
    const chosen = isHubName(model) ? (env.embedder ?? model) : (model ?? env.embedder);
    const embedder = (owner = await loadEmbedder({ ...source, model: chosen, onProgress }));
    run = features(embedder);
  } else if (make) {
    if (isHubName(model) && env.model === undefined)
      console.warn(`emochat: its default model runs in place of ${model}. Set env.model to choose another.`);
    const options: LoadOptions = { ...source, model: isHubName(model) ? env.model : (model ?? env.model), onProgress };
    if (task === 'sentiment-analysis' || task === 'text-classification') options.only = 'emo';
    const ai = (owner = await load(options));
    run = make(ai);
  } else {
    const known = [...Object.keys(ON_MODEL), 'feature-extraction'].join(', ');
    throw new EmochatError('invalid_option', `The task ${JSON.stringify(task)} is not supported. These are: ${known}.`);
  }
  report?.({ status: 'done', file: 'model' });
  report?.({ status: 'ready' });
  return Object.assign(run as Pipelines[Task], { dispose: () => owner.dispose() });
}
