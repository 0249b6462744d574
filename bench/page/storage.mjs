// What onnxruntime-web and candle leave to the page: storing the model, and tokenising.
import { Tokenizer } from '/peers/@huggingface/tokenizers/dist/tokenizers.min.mjs';

/**
 * The file at `url`, kept in the origin's file system after the first visit.
 * @param {string} url
 * @returns {Promise<FileSystemSyncAccessHandle>}
 */
export async function openStored(url) {
  const folder = await navigator.storage.getDirectory();
  const handle = await folder.getFileHandle(url.replaceAll('/', '_'), { create: true });
  if ((await handle.getFile()).size === 0) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
    await response.body.pipeTo(await handle.createWritable());
  }
  return handle.createSyncAccessHandle();
}

/**
 * @param {string} url
 * @returns {Promise<Uint8Array>}
 */
export async function readStored(url) {
  const file = await openStored(url);
  const bytes = new Uint8Array(file.getSize());
  file.read(bytes, { at: 0 });
  file.close();
  return bytes;
}

/** @param {string} url */
export async function readStoredJson(url) {
  return JSON.parse(new TextDecoder().decode(await readStored(url)));
}

/**
 * The tokenizer that transformers.js uses.
 * @param {string} folder
 * @returns {Promise<{ encode(text: string): number[], decode(tokens: number[]): string }>}
 */
export async function openTokenizer(folder) {
  const tokenizer = new Tokenizer(
    await readStoredJson(`${folder}/tokenizer.json`),
    await readStoredJson(`${folder}/tokenizer_config.json`),
  );
  return { encode: (text) => tokenizer.encode(text).ids, decode: (tokens) => tokenizer.decode(tokens) };
}
