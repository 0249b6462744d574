export type Language = 'en' | 'zh';
export type Simd = 'simd128' | 'relaxed';
export type Priority = 'background' | 'normal' | 'interactive';
/** Who answered: the model, a rule in its place, or the fixed reply to a person at risk. */
export type Source = 'model' | 'fallback' | 'safety';
/** Suicide, self-injury or an eating disorder; or a medical emergency. */
export type Risk = 'self_harm' | 'medical';
/** A preset's name, the URL of a packed folder or of a `.gguf` file, or a GGUF `File`. Under Node, also a path. */
export type Model = string | URL | Blob;
/** A routing rules document, or its JSON text. */
export type Rules = string | object;

export interface Example {
  text: string;
  label: string;
}

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface LoadProgress {
  /** `wait` means that another tab is loading the same model. */
  phase: 'download' | 'load' | 'wait';
  /** The bytes done so far. */
  loaded: number;
  /** The size in bytes, or 0 while it is unknown. */
  total: number;
}

export interface Progress {
  done: number;
  total: number;
}

export interface Warning {
  code: string;
  message: string;
}

export interface SourceOptions {
  /** Picks prompts, label names and the default model. Default `en`. */
  language?: Language;
  /** Where presets come from. Default `https://huggingface.co`. */
  hub?: string | URL;
  /** `emo` leaves out what only chat needs, where the model's folder allows that. */
  only?: 'emo';
  /** The folder with `worker.js` and the `.wasm` and `.data` files, for a bundler that does not copy them. */
  assets?: string | URL;
  signal?: AbortSignal;
}

/** A site's own replies to people at risk, in place of the built-in ones. */
export interface SafetyReplies {
  selfHarm?: string;
  medical?: string;
}

export interface DownloadSettings {
  /** Use only what is cached, on the device or on the page's own origin. Anything else fails with `download_failed`. */
  offline?: boolean;
  /** Under Node, the folder in which to keep what is downloaded. A browser has its own cache, and ignores this. */
  cacheDir?: string | URL;
}

export interface LoadOptions extends SourceOptions, DownloadSettings {
  model?: Model;
  /** What `fetch` makes embeddings with: a folder of `emochat index`, or a name. Default `all-MiniLM-L6-v2`. */
  embedder?: string | URL;
  /** More than one needs a cross-origin isolated page. */
  threads?: number;
  /** `simd128` forces the plain build. Default: the fastest that the browser runs. */
  simd?: 'simd128';
  /** Keep the model on the device. Default true. */
  cache?: boolean;
  /** False starts a cached model without asking its host for a newer version. Default true. */
  update?: boolean;
  /** `emo` resolves as soon as `emo()` can answer; the rest keeps arriving. Default `whole`. */
  until?: 'emo' | 'whole';
  onProgress?: (progress: LoadProgress) => void;
  onWarning?: (warning: Warning) => void;
  /** The chat system prompt. */
  system?: string;
  /** The most tokens of a text that `emo` reads. A longer text reports `truncated`. Default 16384. */
  emoTokens?: number;
  /** Default 4096. */
  contextTokens?: number;
  /** The most tokens in one pass through the model. */
  batchTokens?: number;
  /** How long several new calls wait for more to share their first pass. */
  gatherMs?: number;
  maxQueue?: number;
  /** Check a reply that repeats earlier text several tokens at a time. Only the speed changes. Default true. */
  speculate?: boolean;
  order?: 'weighted' | 'first_come';
  /** Answer by rule when the model keeps failing. Default true. */
  fallback?: boolean;
  /** Let `emo` and `chat` share one system prompt and cached prefix. */
  sharedPrefix?: boolean;
  /** Memory for the caches of all sessions together. */
  kvBudgetBytes?: number;
  rules?: Rules;
  /** With false the model answers people at risk too. Results have `risk` either way. */
  safety?: SafetyReplies | boolean;
}

export interface CallOptions {
  signal?: AbortSignal;
  priority?: Priority;
  /** The call fails with `deadline_exceeded` after this many milliseconds. */
  deadlineMs?: number;
}

export interface BatchOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface LearnOptions extends BatchOptions {
  /**
   * The labels to choose among, which must include every example's. Default: those of the examples.
   * If all are built-in sentiments or emotions, one example is enough. Other labels need two examples each.
   */
  labels?: readonly string[];
}

export interface EmoOptions<Label extends string = string> extends CallOptions {
  /** Two or more labels in place of positive, neutral and negative. */
  labels?: readonly Label[];
  examples?: readonly Example[];
  /** What `learn()` or `classifier()` gave, or the text of its `export()`. It brings its own labels. */
  classifier?: Classifier | string;
  system?: string;
}

export interface AspectOptions<Aspect extends string = string> extends CallOptions {
  /** What to look for, in any words, such as `['food', 'delivery', 'price']`. */
  aspects: readonly Aspect[];
}

export interface ThemeOptions extends BatchOptions {
  /** The most themes to give. Default 20. */
  limit?: number;
}

export interface TurnOptions extends CallOptions {
  onText?: (piece: string) => void;
  /** Default 256, or 1,024 with a schema. */
  maxTokens?: number;
  /** 0 is greedy. This and the next three default to what the model's publisher advises. */
  temperature?: number;
  topP?: number;
  /** From 1 to 1,000. */
  topK?: number;
  /** From -2 to 2: makes a token that is in the reply already less likely. */
  presencePenalty?: number;
  /** Like `presencePenalty`, but applied once for each time that the token occurs. Default 0. */
  frequencyPenalty?: number;
  /** Whether to use the model's chat adapter. By default it is used for prose, and Granite's also for a schema with a list. */
  adapter?: boolean;
  /** A JSON Schema, or its text, that the reply must fit. */
  schema?: object | string;
  seed?: number;
  stop?: readonly string[];
}

export interface ChatOptions extends TurnOptions {
  system?: string;
  /** Earlier turns, oldest first. */
  history?: readonly Message[];
}

export interface BothOptions<Label extends string = string> extends EmoOptions<Label>, ChatOptions {
  /** Called with the label before the reply starts. */
  onEmotion?: (emotion: Emotion<Label>) => void;
}

/** `Label` is the union of the labels that the call gave. */
export interface Emotion<Label extends string = string> {
  label: Label;
  confidence: number;
  scores: Record<Label, number> & Record<string, number>;
  source: Exclude<Source, 'safety'>;
  risk: Risk | null;
  truncated: boolean;
  latencyMs: number;
}

/** What a text says of one aspect. */
export interface AspectOpinion<Aspect extends string = string> {
  aspect: Aspect;
  /** Positive, neutral or negative, named as `emo` names them. */
  label: string;
  confidence: number;
  /** The part of the text that says so. */
  quote: string;
}

/** Something that many texts say. */
export interface Theme {
  /** A phrase from those texts. */
  name: string;
  /** Their indices, ascending. A text that says several things can be in several themes. */
  rows: number[];
  /** For each of the three sentiments, the share of those texts that say it so, from 0 to 1. */
  labels: Record<string, number>;
  /** Two or three parts of those texts, the most typical first. */
  quotes: string[];
}

export interface Reply {
  reply: string;
  /** With a schema, the reply parsed. */
  value?: unknown;
  finishReason: 'stop' | 'length';
  usage: { promptTokens: number; cachedTokens: number; completionTokens: number };
  source: Source;
  /** The risk that the message shows, or that it continues from an earlier message. */
  risk: Risk | null;
  firstTokenMs: number;
  latencyMs: number;
}

export interface Route {
  task: 'emo' | 'chat' | 'reject';
  /** The rule that fired. */
  reason: string;
}

export type Answer<Label extends string = string> =
  | ({ task: 'emo'; reason: string } & Emotion<Label>)
  | ({ task: 'chat'; reason: string } & Reply)
  | { task: 'reject'; reason: string; reply: string; source: 'fallback'; risk: Risk | null; latencyMs: number };

export interface Info {
  model: string;
  threads: number;
  /** Why there are this many threads. */
  threadsReason: string;
  simd: Simd;
  /** Whether this load came from the device's cache, with nothing downloaded. */
  cached: boolean;
  /** Why the model is not kept on the device. Absent when it is. */
  cacheReason?: string;
  weightBytes: number;
  /** The size of WebAssembly memory when loading ended. */
  memoryBytes: number;
}

/** Percentiles of the latest 1,024 samples. */
export interface Percentiles {
  p50: number;
  p95: number;
}

export interface TaskMetrics {
  count: number;
  /** Calls that began and then failed or were aborted. */
  unfinished: number;
  retries: number;
  fallbacks: number;
  queueWaitMs: Percentiles;
  firstTokenMs: Percentiles;
  totalMs: Percentiles;
  tokensPerSecond: number;
}

export interface Metrics {
  emo: TaskMetrics;
  chat: TaskMetrics;
  /** Texts that the router refused. */
  rejected: number;
  queueFull: number;
  deadlinesMissed: number;
  /** Calls that are unfinished now. */
  queued: number;
  taskSwitchMs: Percentiles;
  /** Sequences in a pass through the model. */
  batchSize: Percentiles;
  batchTokens: Percentiles;
  cacheHits: number;
  cacheMisses: number;
  kvBytes: number;
  /** All of WebAssembly memory. */
  memoryBytes: number;
  /** The share of the context that the latest chat filled. */
  contextUse: number;
}

export interface Classifier {
  readonly labels: readonly string[];
  /** The cross-validated accuracy on the examples, from 0 to 1. */
  readonly accuracy: number;
  classify(text: string, options?: CallOptions): Promise<Emotion>;
  classifyBatch(texts: readonly string[], options?: BatchOptions): Promise<Emotion[]>;
  /** The text of a file that `classifier()` and the command line read. */
  export(): string;
}

export interface SessionOptions {
  system?: string;
  /** What `export()` gave, here or natively. */
  from?: string | null;
  /** Keep the conversation on the device under this name, and continue it if it is there. */
  store?: string;
  /** How the model remembers turns that have left its context window. `mix` by default. */
  memory?: 'recall' | 'summary' | 'attention' | 'mix' | 'none';
  /** The tokens that the window starts with and shrinks to. */
  windowFloor?: number;
  /** The tokens that the window may grow to, which bound the prompt. */
  windowCap?: number;
  /** Sets both `windowFloor` and `windowCap` to 200 tokens. */
  compact?: boolean;
}

export interface Session {
  chat(text: string, options?: TurnOptions): Promise<Reply>;
  stream(text: string, options?: TurnOptions): AsyncGenerator<string, Reply>;
  /** Runs a draft through the model while the user types, so that the reply starts sooner. */
  prefill(draft: string, options?: { signal?: AbortSignal }): Promise<void>;
  export(): Promise<string>;
  close(): Promise<void>;
}

/** A loaded model. */
export interface Emochat {
  readonly info: Info;
  /** Resolves once every layer has loaded; see `until`. */
  readonly ready: Promise<void>;
  emo<Label extends string = string>(text: string, options?: EmoOptions<Label>): Promise<Emotion<Label>>;
  emoBatch<Label extends string = string>(
    texts: readonly string[],
    options?: EmoOptions<Label> & BatchOptions,
  ): Promise<Emotion<Label>[]>;
  /** Gives each of the aspects that the text speaks of. It needs `emo-mini`, and fetches more of that at first use. */
  aspects<Aspect extends string>(text: string, options: AspectOptions<Aspect>): Promise<AspectOpinion<Aspect>[]>;
  /** The same for each text. A blank one gets an empty list. */
  aspectsBatch<Aspect extends string>(
    texts: readonly string[],
    options: AspectOptions<Aspect> & BatchOptions,
  ): Promise<AspectOpinion<Aspect>[][]>;
  /** Finds the complaints and the praise that recur, largest first. It needs `emo-mini`. */
  themes(texts: readonly string[], options?: ThemeOptions): Promise<Theme[]>;
  /** Writes one reply. Nothing is remembered between calls. */
  chat(text: string, options?: ChatOptions): Promise<Reply>;
  /** Yields the reply in pieces. Leaving the loop stops it. */
  stream(text: string, options?: ChatOptions): AsyncGenerator<string, Reply>;
  route(text: string): Promise<Route>;
  /** Routes the text, then runs that task. */
  ask<Label extends string = string>(text: string, options?: EmoOptions<Label> & ChatOptions): Promise<Answer<Label>>;
  both<Label extends string = string>(
    text: string,
    options?: BothOptions<Label>,
  ): Promise<{ emotion: Emotion<Label>; reply: Reply }>;
  session(options?: SessionOptions): Promise<Session>;
  /** Fits a classifier to labelled texts, on the device. */
  learn(examples: readonly Example[], options?: LearnOptions): Promise<Classifier>;
  /** Loads an exported classifier. */
  classifier(file: string): Promise<Classifier>;
  /** Answers OpenAI's /v1 routes on the device: `new OpenAI({ fetch: ai.fetch, apiKey: 'unused' })`. */
  readonly fetch: (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;
  setRules(rules: Rules): Promise<void>;
  metrics(): Promise<Metrics>;
  /** Ends every worker and frees the model's memory. */
  dispose(): Promise<void>;
}

export interface ModelSize {
  /** Absent when the host does not say. */
  bytes?: number;
  /** Whether `load` would need no download. */
  cached: boolean;
  /** Present after an unfinished download: how many of `bytes` are on the device already. */
  storedBytes?: number;
  /** Present when the device has an earlier version, which `load({ update: false })` starts. */
  outdated?: true;
  /** Present for a model that only labels, such as `emo-mini`. */
  kind?: 'encoder';
}

export interface CachedModel {
  /** The URL that it came from. */
  id: string;
  name: string;
  /** Bytes on the device. */
  bytes: number;
  /** False for a download that has not finished. */
  complete: boolean;
}

export interface StoredSession {
  id: string;
  /** Milliseconds since 1970. */
  updated: number;
}
