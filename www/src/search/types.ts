import type { DownloadSettings, LoadProgress, Reply } from '../types.js';

interface Source {
  /** A page's URL with the nearest anchor and a text fragment. For a note, it is the URL that was given, or empty. */
  url: string;
  title: string;
  /** The headings that the text stands under. */
  heading: string;
  /** From 0 to 1. */
  score: number;
  /** The note's id. A page of a site has none. */
  id?: string;
}

export interface Hit extends Source {
  text: string;
}

export interface Quote extends Source {
  /** It has a line for each item of a list, row of a table or line of code. */
  quote: string;
  /** The numbers, from 0, of the quote's lines that are code. It is absent if there are none. */
  code?: number[];
  /** The question that it answers, with what a follow-up took over from the question before. */
  question: string;
}

export interface AnswerOptions {
  /** The last answer, for a follow-up such as "And for the large one?". */
  after?: Quote | null;
  /** The URL of the page that the visitor is on, for a question such as "Does this come in blue?". */
  page?: string | URL | null;
  signal?: AbortSignal;
}

/** The `reply` event of a help box. `reply` is the quote, or the words that stand in its place. */
export interface SiteReply extends Omit<Reply, 'source'> {
  source: 'site';
  question: string;
  answer: Quote | null;
  /** The pages that are listed under the reply. */
  pages: Hit[];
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
  /** Reports the progress of loading the encoders. */
  onProgress?: (progress: LoadProgress) => void;
}

export interface IndexOptions extends OpenOptions {
  /** Never fetch the index's encoders. */
  keywordsOnly?: boolean;
}

export interface NotesOptions extends OpenOptions {
  /** Keep the texts on the device under this name, with any that were stored there before. */
  store?: string;
  /** A folder of `emochat index`, whose encoders to use. Without it, search goes by keywords alone. */
  model?: string | URL;
}

export interface EmbedderOptions extends OpenOptions, DownloadSettings {
  /** A folder of `emochat index`, or the name of a published embedder. Default `all-MiniLM-L6-v2`. */
  model?: string | URL;
  /** Where a published embedder comes from. Default `https://huggingface.co`. */
  hub?: string | URL;
}

export interface Index {
  /** Finds the best pages, each with its best passage. It uses only keywords until the encoders have arrived. */
  search(question: string, options?: { limit?: number; signal?: AbortSignal }): Promise<Hit[]>;
  /** Quotes the passage that answers the question, or gives null. It waits for the encoders. */
  answer(question: string, options?: AnswerOptions): Promise<Quote | null>;
  /**
   * Fetches the encoders now. Otherwise the first question starts their download.
   * Aborting stops the download, unless a question or another call needs it.
   */
  prepare(options?: { signal?: AbortSignal }): Promise<void>;
  dispose(): Promise<void>;
}

export interface Notes extends Index {
  /** Adds notes. A note replaces any that has the same id. */
  add(notes: Note | readonly Note[]): Promise<void>;
  remove(ids: string | readonly string[]): Promise<void>;
}

export interface Embedder {
  /** Gives a vector of unit length for each text. */
  embed(texts: readonly string[], options?: { signal?: AbortSignal }): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}
