/** Chooses the version of an index's folder to use. Indexing again replaces the host's files at any moment. */
import { isFailure } from '../../errors.js';
import { Folder } from './folder.js';

/** `fallback` is the stored version, which is used if the work fails on `folder`. */
type Work<T> = (folder: Folder, fallback?: Folder) => Promise<T>;

/** Does `work` on the host's version, or on the stored one if the host fails at any step. */
export async function withBestVersion<T>(url: string, work: Work<T>): Promise<T> {
  const stored = await Folder.stored(url);
  if (!stored) return withSuccessor(await Folder.hosted(url), work);
  const hosted = await stored.successor();
  if (!hosted) return withSuccessor(stored, work);
  return work(hosted, stored).catch((thrown: unknown) => {
    if (!isFailure(thrown)) throw thrown;
    return work(stored);
  });
}

/** Does `work` on `folder`. If that fails and the host has replaced the folder, it is done on the new version. */
export function withSuccessor<T>(folder: Folder, work: Work<T>): Promise<T> {
  return work(folder).catch(async (thrown: unknown) => {
    const successor = isFailure(thrown) && (await folder.successor());
    if (!successor) throw thrown;
    return work(successor);
  });
}
