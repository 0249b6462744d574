/**
 * The engine's two wasm modules, with exact types where their generated bindings have `any`.
 * Both are `src/wasm/runtime`. The one for encoders leaves out all that only chat needs.
 */
import * as encoder from '../../wasm/emo.js';
import * as chat from '../../wasm/emochat.js';
import type { Failure } from '../errors.js';
import type { ModelKind, Task, Update } from '../protocol.js';
import type { HttpResponse } from '../requests.js';
import type { Part } from '../storage/models.js';
import type { Info, Metrics, Route, Warning } from '../types.js';

export type EngineEvent = { id: number } & (
  | Extract<Update, { type: 'text' | 'emotion' | 'progress' }>
  | ({ type: 'warning' } & Warning)
  | { type: 'done'; output: unknown }
  | { type: 'failed'; error: Failure }
);

export interface Preset {
  name: string;
  repository: string;
  file: string;
  /** The name of the package's file with the adapters and heads that we trained for this preset. */
  supplement: string | null;
}

export interface Runtime {
  threadAddress(): number;
  /** Only the chat module has this. */
  usePreset?(name: string, supplement: Uint8Array): void;
  /** Only the encoder's module has this. Without a file, it throws the error for a folder that has none. */
  loadAspects?(file: Uint8Array | undefined): void;
  push(bytes: Uint8Array): 'header' | 'loading' | 'emo' | 'whole';
  finish(): void;
  /** Returns the call's id, or `undefined` if the grammar module or the model for aspects must be loaded first. */
  submit(task: Task, options: object): number | undefined;
  request(method: string, path: string, body: Uint8Array): number | HttpResponse | undefined;
  cancel(id: number): void;
  step(): EngineEvent[];
  waitMs(): number | undefined;
  route(text: string): Route;
  setRules(json: string): void;
  metrics(): Metrics;
  info(): Pick<Info, 'model' | 'threads' | 'simd' | 'weightBytes' | 'memoryBytes'>;
  openSession(options: object): string;
  exportSession(id: string, known: number): string;
  closeSession(id: string): void;
}

/** What the chat module's runtime has for KV files. */
export interface KvRuntime extends Pick<Runtime, 'exportSession'> {
  saveKv(fileHash: string): void;
  wantedPrefix(): string | undefined;
  /** An empty file says that there is none. Returns whether it was used. */
  supplyPrefix(file: Uint8Array): boolean;
  unsavedPrefix(): [name: string, file: Uint8Array] | undefined;
  sessionKv(id: string, turns: number): Uint8Array<ArrayBuffer> | undefined;
  restoreSessionKv(id: string, file: Uint8Array): boolean;
}

export interface Bindings {
  default: (source: { module_or_path: WebAssembly.Module; memory?: WebAssembly.Memory }) => Promise<unknown>;
  Runtime: new (options: object, detector: Uint8Array) => Runtime;
  checkModelSize: (bytes: number, deviceBytes: number, pageBytes: number) => void;
  chooseThreads: (requested: number | undefined, cores: number) => number;
  readManifest: (text: string) => { name: string; parts: Part[]; emo: Part[]; aspects?: Part[] };
  serveThread: (address: number) => void;
  sha256: (bytes: Uint8Array) => string;
  xxh64: (bytes: Uint8Array, seed: bigint) => bigint;
}

/** What the chat module has for the presets, which come from a hub. */
interface PresetBindings {
  Hasher: new () => { update(bytes: Uint8Array): void; hex(): string };
  findPreset: (name: string | undefined, language: string) => Preset | undefined;
}

export const BINDINGS = { chat, encoder } as Record<ModelKind, Bindings>;

export const { Hasher, findPreset } = chat as PresetBindings;

export const { kvFilesToKeep } = chat;
