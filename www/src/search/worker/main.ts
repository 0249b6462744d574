/** The search worker's entry point. A worker holds one index or one embedder. */
import instantiate, { embedderRepository } from '../../../wasm/search.js';
import { setAccess } from '../../worker/access.js';
import { nextTask } from '../../worker/port.js';
import { serve, type RequestContext } from '../../worker/serve.js';
import { loadModule } from '../../worker/wasm.js';
import type { FindResult, SearchMethods } from '../protocol.js';
import { EmbeddingsRequest, Encoder, publishedEncoder, readWithModule, reporter } from './encoders.js';
import { Notes } from './notes.js';
import { Site } from './site.js';
import { withBestVersion } from './versions.js';

let site: Site | undefined;
let notes: Notes | undefined;
let embedder: Encoder;
let embedderName: string;
/** Where the notes' encoders come from. It is unset for keyword search alone. */
let notesModel: { address: string; module: string } | undefined;
/** The last load of the encoders. One that was cancelled still has to store what it has received. */
let lastLoad: Promise<unknown> = Promise.resolve();

async function loadForNotes(context: RequestContext): Promise<void> {
  if (!notes || !notesModel) return;
  const { address, module } = notesModel;
  const { meaning, files } = await withBestVersion(address, async (folder) => {
    const { meaning } = folder;
    const files = await readWithModule(folder, [meaning.embedder, meaning.reranker], module, context);
    await folder.commit();
    return { meaning, files };
  });
  notes.index.setEncoders(meaning.encoders, new Encoder(files[0]), new Encoder(files[1]));
  await notes.embedWith(meaning.embedder.map(({ sha256 }) => sha256).join());
}

serve<keyof SearchMethods>({
  async openIndex({ modules, folder: address, keywordsOnly }) {
    await loadModule(instantiate, modules.search);
    site = await Site.open(address, keywordsOnly ? undefined : modules.encoder);
  },

  async openNotes({ modules, folder: address, store }) {
    await loadModule(instantiate, modules.search);
    notes = await Notes.open(store);
    if (address !== undefined) notesModel = { address, module: modules.encoder };
  },

  measureEncoders: () => lastLoad.then(() => site!.measureEncoders()),

  async loadEncoders(_, context) {
    const load = lastLoad.then(() => (site ? site.loadEncoders(context) : loadForNotes(context)));
    lastLoad = load.catch(() => undefined);
    await load.catch((thrown: unknown) => {
      if (thrown !== context.signal.reason) throw thrown;
    });
  },

  changeNotes: ({ added, removed }) => notes!.change(added, removed),

  async find({ question, limit, context }) {
    await notes?.settled();
    return (site ?? notes!).index.find(question, limit, context) as FindResult;
  },

  async openEmbedder({ modules, name, folder: address, access }, context) {
    setAccess(access);
    await loadModule(instantiate, modules.search);
    const repository = embedderRepository(name);
    embedderName = name ?? repository!;
    if (repository !== undefined) {
      embedder = await publishedEncoder(access.hub + repository, modules.encoder, reporter(context, 0));
      return;
    }
    embedder = await withBestVersion(address!, async (folder) => {
      const [file] = await readWithModule(folder, [folder.meaning.embedder], modules.encoder, context);
      const encoder = new Encoder(file);
      await folder.commit();
      return encoder;
    });
  },

  async embed(texts, { signal }) {
    const vectors = [];
    for (const text of texts) {
      if (signal.aborted) break;
      vectors.push(embedder.embed(text));
      await nextTask();
    }
    return vectors;
  },

  async embeddings(body, { signal }) {
    const request = new EmbeddingsRequest(new TextEncoder().encode(body));
    try {
      while (!signal.aborted && request.step(embedder)) await nextTask();
      return { status: request.status(), body: request.body(embedderName) };
    } finally {
      request.free();
    }
  },
});
