/** What the visitor is told and offered in each state of a loader. */
import type { LoadProgress } from '../index.js';
import type { EngineLoader } from './engine-loader.js';
import type { IndexLoader } from './index-loader.js';
import { explain } from './problems.js';
import { formatBytes, type Words } from './words.js';

export interface Choice {
  name: string;
  act(): void;
}

export interface Notice {
  title: string;
  detail?: string;
  /** Absent while work is under way, which can only be cancelled. */
  choice?: Choice;
  alternative?: Choice;
}

export function modelNotice(loader: EngineLoader, words: Words): Notice | undefined {
  const { state, size } = loader;
  const bytes = size?.bytes ? sizeToFetch(size.bytes, size.storedBytes, words) : undefined;
  const accept = (name: string): Choice => ({ name, act: () => loader.accept() });
  const update = { title: words.updateTitle, detail: words.updateDetail, choice: accept(words.update(bytes)) };
  const stored = size?.outdated ? { name: words.useStored, act: () => loader.useStored() } : undefined;
  switch (state.name) {
    case 'idle':
      return undefined;
    case 'ready':
      if (!state.offersUpdate) return undefined;
      return { ...update, alternative: { name: words.notNow, act: () => loader.declineUpdate() } };
    case 'asking':
      if (stored) return { ...update, alternative: stored };
      return {
        title: words.askTitle,
        detail: words.askDetail,
        choice: accept(size?.cached ? words.start : words.download(bytes)),
      };
    case 'failed':
      return {
        title: words.failed,
        detail: explain(state.error, words),
        choice: { name: words.retry, act: () => loader.retry() },
        alternative: stored,
      };
    case 'checking':
    case 'loading':
      if (state.stalled) return { title: words.stalledTitle, detail: words.stalledDetail };
      if (!state.progress) return { title: words.starting };
      return { title: words.phases[state.progress.phase], detail: progressText(state.progress, words) };
  }
}

/** Keywords answer without the search model, so its notices can be dismissed, and none shows while it starts. */
export function indexNotice(loader: IndexLoader, words: Words): Notice | undefined {
  const { state, size, consent } = loader;
  const own = words.searchModel;
  const offer = (title: string, detail: string, name: string): Notice | undefined => {
    if (consent === 'postponed') return undefined;
    const alternative = { name: own.notNow, act: () => loader.setConsent('postponed') };
    return { title, detail, choice: { name, act: () => loader.accept() }, alternative };
  };
  switch (state.name) {
    case 'asking':
      return offer(own.askTitle, own.askDetail, own.download(sizeToFetch(size.bytes, size.storedBytes, words)));
    case 'failed':
      return offer(own.failed, explain(state.error, words), words.retry);
    case 'loading':
      if (state.stalled) return { title: words.stalledTitle, detail: words.stalledDetail };
      return { title: own.downloading, detail: state.progress && progressText(state.progress, words) };
    default:
      return undefined;
  }
}

function sizeToFetch(bytes: number, storedBytes: number | undefined, words: Words): string {
  return storedBytes ? words.left(formatBytes(bytes - storedBytes)) : formatBytes(bytes);
}

function progressText({ phase, loaded, total }: LoadProgress, words: Words): string {
  if (phase === 'wait') return '';
  return total ? words.progress(formatBytes(loaded), formatBytes(total)) : formatBytes(loaded);
}
