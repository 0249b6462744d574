/**
 * Runs the risk detector on the page itself, for a chat box that has no model running.
 * A check takes well under a frame.
 */
import { assetUrl } from '#platform';
import instantiate, { Detector } from '../../wasm/risk.js';
import { isFailure, toError } from '../errors.js';
import type { Language, Message, Reply, Risk } from '../index.js';
import { asset } from '../page/assets.js';
import { DETECTOR } from '../page/detector-asset.js';
import { fetchDataFile } from '../worker/data-file.js';
import { loadModule } from '../worker/wasm.js';
import { fixedReply } from './fixed-reply.js';

const MODULE = asset('risk.wasm', () => new URL('./risk.wasm', import.meta.url));

let loading: Promise<Detector> | undefined;

/** Loads the detector once. After a failure, the next call tries again. */
function open(): Promise<Detector> {
  return (loading ??= Promise.all([fetchDataFile(assetUrl(DETECTOR)), loadModule(instantiate, assetUrl(MODULE))])
    .then(([file]) => new Detector(file))
    .catch((thrown: unknown) => {
      loading = undefined;
      throw thrown;
    }));
}

/** No worker stands between this module and the page, so its failures become errors here. */
async function check(text: string, earlier: Message[], language: Language): Promise<[Risk, string] | null> {
  try {
    return (await open()).check(text.normalize(), earlier, language) as [Risk, string] | null;
  } catch (thrown) {
    throw isFailure(thrown) ? toError(thrown) : thrown;
  }
}

/** Returns the fixed reply that an engine would give, if `text` shows a risk or continues one from `earlier`. */
export async function safetyReply(text: string, earlier: Message[], language: Language): Promise<Reply | undefined> {
  const begun = performance.now();
  const [risk, reply] = (await check(text, earlier, language)) ?? [];
  return risk && reply ? { ...fixedReply(reply, begun), risk, source: 'safety' } : undefined;
}
