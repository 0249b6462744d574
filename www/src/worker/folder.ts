/** Reads a model from a packed folder, which has a manifest and the parts that it lists. */
import { EmochatError, isFailure } from '../errors.js';
import type { ModelKind } from '../protocol.js';
import { RECORD_VERSION, type ModelRecord, type Part } from '../storage/models.js';
import { BINDINGS, type Bindings } from './runtime.js';
import { download, modelChanged, refusePlaceholderFile, REVALIDATE_MS } from './download.js';
import { kindOf, type StartRuntime } from './model-kind.js';
import { readParts, type ReadContext } from './parts.js';
import type { Bytes } from './verified-part.js';

const MAX_MANIFEST_BYTES = 1 << 20;

/**
 * Returns the record of the host's model, which is one of `cached` if that is the same model.
 * When anything is cached, the manifest is requested only once, with a short timeout.
 */
export async function describeFolder(
  { id, only }: Pick<ModelRecord, 'id' | 'only'>,
  cached: ModelRecord[],
  startRuntime: StartRuntime,
): Promise<ModelRecord> {
  const { kind, name, parts: whole, emo } = await readManifest(id, cached.length > 0, startRuntime);
  const current = cached.find((record) => areSame(record.parts, record.only ? emo : whole));
  const parts = only && emo.length > 0 ? emo : whole;
  const marks = { ...(parts === emo && { only }), ...(kind === 'encoder' && { kind }) };
  return current ?? { version: RECORD_VERSION, id, name, size: sizeOf(parts), parts, ...marks };
}

export const areSame = (a: Part[], b: Part[]): boolean => JSON.stringify(a) === JSON.stringify(b);

export const sizeOf = (parts: Part[]): number => parts.reduce((sum, part) => sum + part.size, 0);

export async function readManifest(
  id: string,
  hasCachedCopy: boolean,
  startRuntime: StartRuntime,
): Promise<ReturnType<Bindings['readManifest']> & { kind: ModelKind }> {
  const url = new URL('manifest.json', id).href;
  const text = await fetchManifest(url, hasCachedCopy);
  const kind = kindIn(text);
  await startRuntime(kind);
  try {
    return { ...BINDINGS[kind].readManifest(text), kind };
  } catch (thrown) {
    throw isFailure(thrown) ? new EmochatError(thrown.code, `${url}: ${thrown.message}`) : thrown;
  }
}

/** This only picks the runtime, which then checks the manifest and says what is wrong with it. */
function kindIn(manifest: string): ModelKind {
  try {
    return kindOf(JSON.parse(manifest) as Pick<ModelRecord, 'kind'>);
  } catch {
    return 'chat';
  }
}

async function fetchManifest(url: string, hasCachedCopy: boolean): Promise<string> {
  const chunks: Bytes[] = [];
  let size = 0;
  for await (const chunk of download(url, {
    signal: hasCachedCopy ? AbortSignal.timeout(REVALIDATE_MS) : undefined,
    once: hasCachedCopy,
  })) {
    if (size === 0) refusePlaceholderFile(url, chunk);
    size += chunk.length;
    if (size > MAX_MANIFEST_BYTES)
      throw new EmochatError(
        'invalid_model',
        `${url} is too large to be a manifest. Give the address of a folder that \`emochat pack\` wrote.`,
      );
    chunks.push(chunk as Bytes);
  }
  return new Blob(chunks).text();
}

export async function* readFolder(context: ReadContext, startRuntime: StartRuntime): AsyncGenerator<Bytes> {
  const { record } = context;
  try {
    yield* readParts(context);
  } catch (thrown) {
    // A part that is gone or different may belong to a model that was replaced meanwhile.
    const current = await describeFolder(record, [record], startRuntime).catch(() => record);
    throw current === record ? thrown : modelChanged(record.id);
  }
}
