/** The query methods that a site's index and an index of notes share. */
import { abortable } from '../page/abortable.js';
import { checkOption, checkOptions, checkText, refuseUnknownOptions } from '../page/arguments.js';
import { FIND, MEASURE, type Finder } from './finder.js';
import type { QuestionContext } from './protocol.js';
import type { Searcher } from './searcher.js';
import type { AnswerOptions } from './types.js';

/** `isLocal` means that the encoders are on this machine's disk and load quickly, so `search` waits for them. */
export function createFinder(searcher: Searcher, isLocal: boolean): Finder {
  const find: Finder[typeof FIND] = (question, limit, context, signal) =>
    searcher.request('find', { question, limit, context }, signal);

  return {
    async search(question, given) {
      const { limit, signal, ...others } = checkOptions(given);
      refuseUnknownOptions(others);
      checkOption('limit', limit, 'a whole number from 1 up', Number.isInteger(limit) && limit === (limit! | 0) && limit > 0);
      checkText(question, 'The question');
      if (isLocal) await abortable(searcher.loadEncoders(), signal);
      const { hits } = await find(question, limit, {}, signal);
      // This starts the encoders' download. If it fails, `answer` and `prepare` report the error.
      searcher.loadEncoders().catch(() => undefined);
      return hits;
    },
    async answer(question, given) {
      const { after, page, signal, ...others } = checkOptions(given);
      refuseUnknownOptions(others);
      checkText(question, 'The question');
      const context = contextOf({ after, page });
      // The download outlives an abort, since a page that answers as the visitor types aborts at every key.
      await abortable(searcher.loadEncoders(), signal);
      return (await find(question, 1, context, signal)).answer;
    },
    prepare: async (options) => searcher.loadEncoders(checkOptions(options).signal),
    dispose: () => Promise.resolve(searcher.dispose()),
    [FIND]: find,
    [MEASURE]: (signal) => searcher.request('measureEncoders', null, signal),
  };
}

function contextOf({ after, page }: AnswerOptions): QuestionContext {
  checkOption('after', after, 'what answer() gave', typeof after === 'object' && !Array.isArray(after));
  checkOption('page', page, 'a URL', page === null || typeof page === 'string' || page instanceof URL);
  // An answer that a UI framework holds is often a proxy, as is its list, and cannot be posted to a worker.
  return { after: after && { ...after, code: undefined }, page: page?.toString() };
}
