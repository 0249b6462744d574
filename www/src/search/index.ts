/** `emochat/search`. It needs no chat model, and does not fetch the engine's runtime. */
import { EmochatError } from '../errors.js';
import { accessOf, checkList, checkOption, checkOptions, checkText, folderOf, refuseUnknownOptions } from '../page/arguments.js';
import { askToPersist } from '../storage/persistence.js';
import { embedderSource, startEmbedder } from './embedder.js';
import { createFinder } from './questions.js';
import { Searcher } from './searcher.js';
import type { Embedder, EmbedderOptions, Index, IndexOptions, Note, Notes, NotesOptions } from './types.js';

export type * from './types.js';

const isLocal = (folder?: string): boolean => folder?.startsWith('file:') === true;
const listOf = <T>(given: T | readonly T[]): readonly T[] => (Array.isArray(given) ? (given as T[]) : [given as T]);

/** Opens a folder that `emochat index` wrote. It resolves as soon as keyword search works. */
export async function openIndex(address: string | URL, given?: IndexOptions): Promise<Index> {
  const { assets, signal, onProgress, keywordsOnly = false, ...others } = checkOptions(given);
  refuseUnknownOptions(others);
  checkOption('keywordsOnly', keywordsOnly, 'true or false', typeof keywordsOnly === 'boolean');
  const folder = folderOf('index', address ?? '')!.replace(/index\.json\/$/, '');
  const searcher = await Searcher.start(
    (connection, modules) => connection.request('openIndex', { modules, folder, keywordsOnly }),
    { assets, signal, onProgress },
  );
  return createFinder(searcher, isLocal(folder));
}

/** Creates an index of texts that stay on the device. */
export async function createIndex(texts: readonly Note[] = [], given?: NotesOptions): Promise<Notes> {
  const { assets, signal, onProgress, store, model, ...others } = checkOptions(given);
  refuseUnknownOptions(others);
  checkOption('store', store, 'a name', typeof store === 'string' && store !== '');
  const first = checkList(texts, 'texts', checkNote);
  const folder = folderOf('model', model);
  /** Without a store, the notes are kept here so that they can be given to a new worker after a crash. */
  const unstored = new Map<string, Note>();

  const searcher = await Searcher.start(
    async (connection, modules) => {
      await connection.request('openNotes', { modules, folder, store });
      await connection.request('changeNotes', { added: [...unstored.values()], removed: [] });
    },
    { assets, signal, onProgress },
  );

  async function change(added: Note[], removed: string[]): Promise<void> {
    await searcher.request('changeNotes', { added, removed });
    if (store !== undefined) return askToPersist();
    for (const id of removed) unstored.delete(id);
    for (const note of added) unstored.set(note.id, note);
  }

  await change(first, []).catch((thrown: unknown) => {
    searcher.dispose();
    throw thrown;
  });
  return {
    ...createFinder(searcher, isLocal(folder)),
    add: async (notes) => change(checkList(listOf(notes), 'texts', checkNote), []),
    remove: async (ids) => change([], checkList(listOf(ids), 'ids', checkText)),
  };
}

export async function loadEmbedder(given?: EmbedderOptions): Promise<Embedder> {
  const { assets, signal, onProgress, model, hub, offline, cacheDir, ...others } = checkOptions(given);
  refuseUnknownOptions(others);
  const source = embedderSource('model', model, accessOf({ hub, offline, cacheDir }));
  const searcher = await startEmbedder(source, { assets, signal, onProgress });
  return {
    embed: async (texts, options) =>
      searcher.request('embed', checkList(texts, 'texts', checkText), checkOptions(options).signal),
    dispose: () => Promise.resolve(searcher.dispose()),
  };
}

function checkNote(note: Note, name: string): Note {
  if (typeof note !== 'object' || note === null)
    throw new EmochatError('invalid_input', `${name} must be an object with an id and a text.`);
  const optional = (key: 'title' | 'url'): Partial<Note> =>
    note[key] === undefined ? {} : { [key]: checkText(note[key], `${name}.${key}`) };
  const [id, text] = [checkText(note.id, `${name}.id`), checkText(note.text, `${name}.text`)];
  return { id, text, ...optional('title'), ...optional('url') };
}
