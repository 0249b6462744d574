/** The questions that an index takes, whatever it was made of. */
import { abortable } from '../page/abortable.js';
import { checkOption, checkOptions, checkText, refuseOthers } from '../page/arguments.js';
import { FIND, type Finder } from './finder.js';
import type { Findings } from './protocol.js';
import type { Searcher } from './searcher.js';

/** `isLocal`: the encoders are on this machine's disk, so that a search may as well wait for them. */
export function indexOf(searcher: Searcher, isLocal: boolean): Finder {
  const find = (question: string, limit?: number, signal?: AbortSignal): Promise<Findings> =>
    searcher.request('find', { question, limit }, signal);

  return {
    async search(question, given) {
      const { limit, signal, ...others } = checkOptions(given);
      refuseOthers(others);
      checkOption('limit', limit, 'a whole number from 1 up', Number.isInteger(limit) && limit === (limit! | 0) && limit > 0);
      checkText(question, 'The question');
      if (isLocal) await abortable(searcher.loadEncoders(), signal);
      const { hits } = await find(question, limit, signal);
      // If they cannot be had, `answer` and `prepare` say why.
      searcher.loadEncoders().catch(() => undefined);
      return hits;
    },
    async answer(question, given) {
      const { signal, ...others } = checkOptions(given);
      refuseOthers(others);
      checkText(question, 'The question');
      await abortable(searcher.loadEncoders(), signal);
      return (await find(question, 1, signal)).answer;
    },
    prepare: async (options) => abortable(searcher.loadEncoders(), checkOptions(options).signal),
    dispose: () => Promise.resolve(searcher.dispose()),
    [FIND]: find,
  };
}
