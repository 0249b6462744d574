/** Answers a chat box's messages from an index, with the pages' own words or not at all. */
import { abortable } from '../page/abortable.js';
import { FIND } from '../search/finder.js';
import type { FindResult, QuestionContext } from '../search/protocol.js';
import type { SiteReply } from '../search/types.js';
import { fixedReply } from './fixed-reply.js';
import type { IndexLoader } from './index-loader.js';
import { WORDS, type Words } from './words.js';

/** The box lists this many pages, beside that of the answer. */
const PAGES = 3;

export interface Findings extends FindResult {
  /** Whether the index has encoders that were not there for this search. */
  byKeywords: boolean;
}

/** Waits for encoders that are on the device, but never for a download. Aborting stops any download. */
export async function findNow(loader: IndexLoader, text: string, context: QuestionContext, signal: AbortSignal): Promise<Findings> {
  const cancel = (): void => loader.cancel();
  signal.throwIfAborted();
  signal.addEventListener('abort', cancel);
  try {
    const index = await abortable(loader.open(), signal);
    if (loader.state.name !== 'ready') {
      const found = await index[FIND](text, PAGES + 1, context, signal);
      if (found.isSmallTalk) return { ...found, byKeywords: false };
      loader.prepare();
      await loader.when(({ name }) => name !== 'checking', signal);
      if (!isReady(loader.state)) return { ...found, byKeywords: true };
    }
    return await findOnceReady(loader, text, context, signal);
  } finally {
    signal.removeEventListener('abort', cancel);
  }
}

/** Searches with the encoders, whenever they arrive. */
export async function findOnceReady(loader: IndexLoader, text: string, context: QuestionContext, signal: AbortSignal): Promise<Findings> {
  await loader.when(isReady, signal);
  const index = await loader.open();
  // A worker that has crashed starts again without its encoders.
  await index.prepare({ signal });
  return { ...(await index[FIND](text, PAGES + 1, context, signal)), byKeywords: false };
}

function isReady({ name }: IndexLoader['state']): boolean {
  return name === 'ready';
}

/** `begun` is the time at which the question was asked. */
export function siteReply(question: string, found: FindResult, words: Words, begun: number): SiteReply {
  const { answer, hits, isSmallTalk } = found;
  const pages = isSmallTalk ? [] : answer ? hits.slice(1) : hits.slice(0, PAGES);
  const text = answer?.quote ?? inPlaceOfAnswer(question, found, words);
  return { ...fixedReply(text, begun), source: 'site', risk: null, question, answer, pages };
}

function inPlaceOfAnswer(question: string, { isSmallTalk, askIn }: FindResult, words: Words): string {
  if (isSmallTalk) return words.askAboutSite;
  if (!askIn) return words.notOnSite;
  // Whoever asks in Chinese is told in Chinese too, whatever the page's language.
  const asker = /\p{Script=Han}/u.test(question) ? WORDS.zh : words;
  return [...new Set([asker.askIn[askIn], words.askIn[askIn]])].join('\n');
}
