/** The messages between the page and a worker. */
import type { Failure } from './errors.js';
import type { SearchMethods } from './search/protocol.js';
import type { Access, HttpResponse } from './requests.js';
import type { TableMethods } from './table-types.js';
import type {
  Emotion,
  Example,
  Info,
  LoadProgress,
  Metrics,
  ModelSize,
  Progress,
  Route,
  Simd,
  Warning,
} from './types.js';

/** Each kind of model has a runtime of its own. An encoder only labels. */
export type ModelKind = 'chat' | 'encoder';

/** The URL of each of a runtime's wasm files. Only the page knows where a bundler has put them. */
export type Builds = Record<Simd | `${Simd}-threads`, string>;

export interface ModelAddress {
  /** The model as the caller gave it. It is absent for the language's default model. */
  model?: string | Blob;
  /** `model` resolved against the page, which is used unless it names a preset. */
  url?: string;
  language: string;
  only?: 'emo';
}

export interface Setup {
  address: ModelAddress;
  access: Access;
  builds: Record<ModelKind, Builds>;
  /** The URL of the grammar module. */
  grammar: string;
  /** The URL of the risk detector's weights. */
  detector: string;
  /** The URL of each preset's supplement, by its file's name. */
  supplements: Record<string, string>;
  /** The engine's own options, which it checks itself. */
  options: Record<string, unknown>;
  threads?: number;
  simd?: Simd;
  cache: boolean;
  /** Ask the host whether a cached model has changed. */
  revalidate: boolean;
  /** False after a load in shared memory has failed. */
  sharedMemory: boolean;
  /** True after a model of this page has crashed with threads. */
  threadsCrashed?: boolean;
}

export interface SharedInstance {
  kind: ModelKind;
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  address: number;
}

export type Task =
  | { emo: string }
  | { emoBatch: readonly string[] }
  | { aspects: string }
  | { aspectsBatch: readonly string[] }
  | { themes: readonly string[] }
  | { chat: string }
  | { ask: string }
  | { both: string }
  | { learn: readonly Example[] }
  | { prefill: string };

export interface Methods extends SearchMethods, TableMethods {
  load(request: Setup): Info;
  serveThread(request: SharedInstance): void;
  run(request: { task: Task; options: object }): unknown;
  fetch(request: { method: string; path: string; body: string }): HttpResponse;
  route(request: string): Route;
  setRules(request: string): void;
  metrics(request: null): Metrics;
  /** `store` names a stored conversation whose KV may serve this one. */
  openSession(request: { options: object; store?: string }): { id: string; saved: string };
  /** Says that `store` now holds the session's export after this many turns. The worker adds its KV. */
  sessionStored(request: { id: string; turns: number; store: string }): void;
  /**
   * Returns `undefined` if the worker does not have the session with this many turns. The page then asks again with
   * the session's export as `from`. After a turn, `latest` is an export that has only that turn's messages.
   */
  runInSession(request: {
    task: Task;
    options: object;
    id: string;
    turns: number;
    from?: string;
  }): { output: unknown; latest?: string } | undefined;
  closeSession(request: string): void;
  modelSize(request: Pick<Setup, 'builds' | 'address' | 'access'>): ModelSize;
}

export type Method = keyof Methods;
export type RequestOf<M extends Method> = Parameters<Methods[M]>[0];
export type ResultOf<M extends Method> = ReturnType<Methods[M]>;

/** What a request reports before its result. */
export type Update =
  | { type: 'text'; text: string }
  | { type: 'emotion'; emotion: Emotion }
  | ({ type: 'progress' } & Progress)
  | { type: 'loading'; progress: LoadProgress }
  | { type: 'helpers'; count: number }
  /** Memory has its planned size, so the helper threads may now share it. */
  | { type: 'memory-grown'; instance: SharedInstance }
  | { type: 'emo-ready'; info: Info };

export type ToWorker =
  { type: 'request'; id: number; method: Method; request: unknown } | { type: 'cancel'; id: number };

export type FromWorker =
  | { type: 'update'; id: number; update: Update }
  | { type: 'result'; id: number; result: unknown }
  | { type: 'failure'; id: number; failure: Failure }
  | { type: 'warning'; warning: Warning }
  /** The worker holds this lock for as long as it lives. */
  | { type: 'alive'; lock: string }
  | { type: 'fatal'; failure: Failure };

export function crash(cause: string): Failure {
  return {
    code: 'worker_crashed',
    message: `The model's worker stopped (${cause}). Try again: the next call restarts it. If memory is short, use a smaller model.`,
  };
}
