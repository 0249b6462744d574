import { EmochatError, isFailure } from '../errors.js';
import type { ModelKind, Setup } from '../protocol.js';
import type { Info } from '../types.js';
import { access, setAccess } from './access.js';
import { loadAspects } from './aspects.js';
import { startBuild } from './build.js';
import { partialFile } from './cache.js';
import { BINDINGS, type KvRuntime, type Runtime } from './runtime.js';
import { fetchDataFile } from './data-file.js';
import { checkRoomFor } from './device-memory.js';
import { refusePlaceholderFile } from './download.js';
import { loadGrammars } from './grammars.js';
import { kindOf, oncePerKind } from './model-kind.js';
import { ProgressTracker } from './progress.js';
import { nextTask, warn } from './port.js';
import { Runner } from './runner.js';
import { SavedKv } from './saved-kv.js';
import type { RequestContext } from './serve.js';
import { openSource, type ModelSource } from './source.js';

/** The model is passed to the engine in pieces of this size, and waiting calls run between them. */
const PUSH_BYTES = 1 << 20;

interface Engine {
  runtime: Runtime;
  threadsReason: string;
  /** Hands the memory to the helper threads, if there are any. */
  shareMemory: () => void;
}

async function startEngine(
  kind: ModelKind,
  setup: Setup,
  fetchingDetector: Promise<Uint8Array>,
  update: RequestContext['update'],
): Promise<Engine> {
  const [instance, detector] = await Promise.all([startBuild(kind, setup.builds, setup), fetchingDetector]);
  const { module, memory, threads, threadsReason } = instance;
  // This comes first, so that if shared memory runs out from here on, the page tries again without it.
  if (threads > 1) update({ type: 'helpers', count: threads - 1 });
  const runtime = new BINDINGS[kind].Runtime({ ...setup.options, threads }, detector);
  const shareMemory = (): void => {
    if (threads > 1) update({ type: 'memory-grown', instance: { kind, module, memory, address: runtime.threadAddress() } });
  };
  return { runtime, threadsReason, shareMemory };
}

/** Loads the model. `onRunner` gets the engine before the page hears that it can be used. */
export async function load(setup: Setup, { update }: RequestContext, onRunner: (runner: Runner) => void): Promise<Info> {
  setAccess(setup.access);
  const tracker = new ProgressTracker((progress) => update({ type: 'loading', progress }));
  const detector = fetchDataFile(setup.detector);
  const start = oncePerKind((kind) => startEngine(kind, setup, detector, update));
  const [source] = await Promise.all([openSource(setup, tracker, start), detector]);
  const { cache, record, preset } = source;
  const kind = kindOf(record);
  const { runtime, threadsReason, shareMemory } = await start(kind);
  const runner = new Runner(runtime, () =>
    record?.kind === 'encoder' ? loadAspects(runtime, record, setup) : loadGrammars(setup.grammar),
  );
  if (preset) runner.runtime.usePreset?.(preset.name, preset.supplement);
  const expectedCached = record !== undefined && cache.isComplete(record);
  const cachingIsOff = record === undefined || !setup.cache || record.id.startsWith('file:');
  onRunner(runner);

  /** KV files are tied to the hashes of the cached parts. Node keeps none, as its process outlasts its visitors. */
  function saveKvIfCached(): void {
    if (record && kind === 'chat' && !record.only && cache.isComplete(record) && !access.cacheDir)
      runner.savedKv ??= new SavedKv(runtime as Runtime & KvRuntime, record);
  }

  const info = (cached: boolean): Info => ({
    ...runner.runtime.info(),
    threadsReason,
    cached: cached && !tracker.downloading,
    ...(cache.disabledReason !== undefined && { cacheReason: cache.disabledReason }),
  });

  try {
    checkRoomFor(source.size, BINDINGS[kind]);
    tracker.total = source.size;
    await feed(runner, source, tracker, {
      onMemoryGrown() {
        shareMemory();
        saveKvIfCached();
      },
      onEmoReady: () => update({ type: 'emo-ready', info: info(expectedCached) }),
    });
    if (record) await cache.commit(record);
    saveKvIfCached();
    if (cache.disabledReason && !cachingIsOff) warn('not_cached', cache.disabledReason);
    tracker.finish();
    return info(record !== undefined);
  } catch (thrown) {
    if (!isFailure(thrown)) throw thrown;
    // A partial download is kept only if the network was at fault, and not the model.
    if (record && !['download_failed', 'model_changed'].includes(thrown.code)) await cache.discard(partialFile(record));
    runner.loadFailed({ code: thrown.code, message: thrown.message });
    throw thrown;
  } finally {
    cache.close();
  }
}

async function feed(
  runner: Runner,
  { label, bytes }: ModelSource,
  tracker: ProgressTracker,
  { onMemoryGrown, onEmoReady }: Record<'onMemoryGrown' | 'onEmoReady', () => void>,
): Promise<void> {
  function withLabel<T>(act: () => T): T {
    try {
      return act();
    } catch (thrown) {
      throw isFailure(thrown) ? new EmochatError(thrown.code, `${label}: ${thrown.message}`) : thrown;
    }
  }

  let first = true;
  let grown = false;
  let usable = false;
  for await (const chunk of bytes) {
    if (first) refusePlaceholderFile(label, chunk);
    first = false;
    for (let start = 0; start < chunk.length; start += PUSH_BYTES) {
      const piece = chunk.subarray(start, start + PUSH_BYTES);
      const stage = withLabel(() => runner.runtime.push(piece));
      tracker.loaded(piece.length);
      if (!grown && stage !== 'header') {
        grown = true;
        onMemoryGrown();
      }
      if (stage === 'emo' || stage === 'whole') {
        if (!usable) onEmoReady();
        usable = true;
        runner.wake();
      }
      await nextTask();
    }
  }
  withLabel(() => runner.runtime.finish());
  if (!grown) onMemoryGrown();
  runner.wake();
}
