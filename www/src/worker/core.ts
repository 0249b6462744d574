/** The Rust core, with the types that its generated bindings leave open. */
import * as bindings from '../../wasm/emochat.js';
import type { Failure } from '../errors.js';
import type { HttpResponse, Task, Update } from '../protocol.js';
import type { Part } from '../storage/models.js';
import type { Info, Metrics, Route, Warning } from '../types.js';

export type EngineEvent = { id: number } & (
  | Extract<Update, { type: 'text' | 'emotion' | 'progress' }>
  | ({ type: 'warning' } & Warning)
  | { type: 'done'; output: unknown }
  | { type: 'failed'; error: Failure }
);

export interface Runtime {
  threadAddress(): number;
  push(bytes: Uint8Array): 'header' | 'loading' | 'emo' | 'whole';
  finish(): void;
  /** A call's id, or nothing if it needs the grammars' module first. */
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

interface Core {
  default: (source: { module_or_path: WebAssembly.Module; memory: WebAssembly.Memory }) => Promise<unknown>;
  Runtime: new (options: object) => Runtime;
  checkModelSize: (bytes: number) => void;
  chooseThreads: (requested: number | undefined, cores: number) => number;
  findPreset: (name: string | undefined, language: string) => { repository: string; file: string } | undefined;
  readManifest: (text: string) => { name: string; parts: Part[]; emo: Part[] };
  serveThread: (address: number) => void;
  sha256: (bytes: Uint8Array) => string;
  xxh64: (bytes: Uint8Array, seed: bigint) => bigint;
}

export const {
  default: instantiate,
  Runtime,
  checkModelSize,
  chooseThreads,
  findPreset,
  readManifest,
  serveThread,
  sha256,
  xxh64,
} = bindings as unknown as Core;
