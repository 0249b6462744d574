import { EmochatError, messageOf } from '../errors.js';
import { readSession, writeSession } from '../storage/sessions.js';
import type { Reply, Session, SessionOptions, TurnOptions, Warning } from '../types.js';
import { abortable } from './abortable.js';
import { checkOption, checkOptions, checkText } from './arguments.js';
import { splitOptions, streamOf } from './calls.js';
import type { Supervisor } from './supervisor.js';

/**
 * The page keeps the conversation as of its last finished turn, and sends it with each call. So the
 * conversation outlives the worker, and a turn that was aborted just as it finished leaves no trace.
 */
export async function openSession(
  supervisor: Supervisor,
  given?: SessionOptions,
  onWarning?: (warning: Warning) => void,
): Promise<Session> {
  const { store, ...settings } = checkOptions(given);
  checkOption('store', store, 'a name', typeof store === 'string' && store !== '');
  const stored = store !== undefined && settings.from === undefined ? await readSession(store) : undefined;
  let checkpoint = await supervisor.request('openSession', stored === undefined ? settings : { from: stored });
  let earlierTurns: Promise<unknown> = Promise.resolve();
  const life = new AbortController();

  async function save(): Promise<void> {
    if (store === undefined) return;
    // A reply is worth more than its copy: the next turn stores the whole conversation again.
    await writeSession(store, checkpoint.saved).catch((thrown: unknown) =>
      onWarning?.({ code: 'storage_failed', message: messageOf(thrown) }),
    );
  }

  async function chat(text: string, turnOptions?: TurnOptions): Promise<Reply> {
    const task = { chat: checkText(text) };
    const { options, listeners } = splitOptions(turnOptions);
    life.signal.throwIfAborted();
    const turn = abortable(earlierTurns, listeners.signal).then(async () => {
      const result = await supervisor.request('runInSession', { task, options, checkpoint }, listeners);
      checkpoint = result.checkpoint;
      await save();
      return result.output as Reply;
    });
    earlierTurns = Promise.allSettled([earlierTurns, turn]).then(() => undefined);
    return turn;
  }

  if (stored === undefined) await save();
  return {
    chat,
    stream: (text, options) => streamOf((each) => chat(text, each), options),
    async prefill(draft, prefillOptions) {
      const task = { prefill: checkText(draft, 'The draft') };
      const { options, listeners } = splitOptions(prefillOptions);
      await abortable(earlierTurns, listeners.signal);
      life.signal.throwIfAborted();
      await supervisor.request('runInSession', { task, options, checkpoint }, listeners);
    },
    export: () => earlierTurns.then(() => checkpoint.saved),
    async close() {
      life.abort(
        new EmochatError(
          'unknown_session',
          'This session is closed. To go on with it, pass its export() as `from` to session().',
        ),
      );
      await earlierTurns;
      await supervisor.requestIfRunning('closeSession', checkpoint.id);
    },
  };
}
