/** What the page asks of the search worker. */
import type { Access, HttpResponse } from '../requests.js';
import type { Language } from '../types.js';
import type { Hit, Note, Quote } from './types.js';

export interface Modules {
  search: string;
  encoder: string;
}

export interface EmbedderSource {
  /** The model as the caller gave it. */
  name?: string;
  /** `name` resolved to a URL, which is used unless it names a published embedder. */
  folder?: string;
  access: Access;
}

export interface FindResult {
  answer: Quote | null;
  hits: Hit[];
  isSmallTalk: boolean;
  /** The site's language, if the question is in one that the index cannot read. */
  askIn: Language | null;
}

/** What a question may refer to. */
export interface QuestionContext {
  after?: Quote | null;
  page?: string;
}

/** The size of an index's encoders and vectors, and how much of that is on the device. */
export interface EncoderSize {
  bytes: number;
  storedBytes: number;
}

export interface SearchMethods {
  openIndex(request: { modules: Modules; folder: string; keywordsOnly: boolean }): void;
  openNotes(request: { modules: Modules; folder?: string; store?: string }): void;
  openEmbedder(request: { modules: Modules } & EmbedderSource): void;
  measureEncoders(request: null): EncoderSize;
  loadEncoders(request: null): void;
  changeNotes(request: { added: Note[]; removed: string[] }): void;
  find(request: { question: string; limit?: number; context: QuestionContext }): FindResult;
  embed(request: string[]): Float32Array[];
  /** Answers the body of a request to OpenAI's embeddings route. */
  embeddings(request: string): HttpResponse;
}
