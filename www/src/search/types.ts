import type { LoadProgress } from '../types.js';

interface Source {
  /** With the nearest anchor and a text fragment. A note's is as it was given, or empty. */
  url: string;
  title: string;
  /** The headings that the text stands under. */
  heading: string;
  /** From 0 to 1. */
  score: number;
  /** A note's. */
  id?: string;
}

export interface Hit extends Source {
  text: string;
}

export interface Quote extends Source {
  quote: string;
}

export interface Note {
  id: string;
  text: string;
  title?: string;
  url?: string;
}

export interface OpenOptions {
  /** The folder with `search-worker.js` and the `.wasm` files, for a bundler that does not copy them. */
  assets?: string | URL;
  signal?: AbortSignal;
  /** Tells how far the encoders have come. */
  onProgress?: (progress: LoadProgress) => void;
}

export interface IndexOptions extends OpenOptions {
  /** Never fetch the index's encoders. */
  keywordsOnly?: boolean;
}

export interface NotesOptions extends OpenOptions {
  /** Keep the texts on the device under this name, beside those that are there. */
  store?: string;
  /** A folder of `emochat index`, whose encoders to use. Without it, search goes by keywords alone. */
  model?: string | URL;
}

export interface EmbedderOptions extends OpenOptions {
  /** A folder of `emochat index`, or the name of a published embedder. Default `all-MiniLM-L6-v2`. */
  model?: string | URL;
  /** Where a published one comes from. Default `https://huggingface.co`. */
  hub?: string | URL;
}

export interface Index {
  /** The best passage of each of the best pages. It goes by keywords until the encoders have arrived. */
  search(question: string, options?: { limit?: number; signal?: AbortSignal }): Promise<Hit[]>;
  /** The sentence or two that answer the question, or null. It waits for the encoders. */
  answer(question: string, options?: { signal?: AbortSignal }): Promise<Quote | null>;
  /** Fetches the encoders now, which the first question would otherwise set off. */
  prepare(options?: { signal?: AbortSignal }): Promise<void>;
  dispose(): Promise<void>;
}

export interface Notes extends Index {
  /** A text takes the place of one with the same id. */
  add(notes: Note | readonly Note[]): Promise<void>;
  remove(ids: string | readonly string[]): Promise<void>;
}

export interface Embedder {
  /** A vector of unit length for each text. */
  embed(texts: readonly string[], options?: { signal?: AbortSignal }): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}
