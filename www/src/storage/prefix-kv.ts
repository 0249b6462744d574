/** The KV files of system prompts. They lie in their model's folder, and so go when it is deleted or replaced. */
import { waitForModel } from './lock.js';
import { folderName, modelsFolder } from './models.js';

const EXTENSION = '.kv';

/** This never makes the folder, so a model that was deleted while it runs stays deleted. */
async function folderOf(modelId: string): Promise<FileSystemDirectoryHandle> {
  return (await modelsFolder()).getDirectoryHandle(await folderName(modelId));
}

export async function readPrefixKv(modelId: string, name: string): Promise<File> {
  return (await (await folderOf(modelId)).getFileHandle(name + EXTENSION)).getFile();
}

/**
 * With `filesToKeep`, this writes a whole file and removes those that no longer fit.
 * Without it, `bytes` go over the start of a file that is there.
 */
export async function writePrefixKv(
  modelId: string,
  name: string,
  bytes: Uint8Array,
  filesToKeep?: (sizes: number[]) => number,
): Promise<void> {
  const lock = await waitForModel(modelId);
  try {
    const folder = await folderOf(modelId);
    const own = name + EXTENSION;
    if (filesToKeep) {
      const others = (await newestFirst(folder)).filter((file) => file.name !== own);
      const kept = filesToKeep([bytes.length, ...others.map((file) => file.size)]);
      for (const file of others.slice(kept - 1)) await folder.removeEntry(file.name);
    }
    const file = await (await folder.getFileHandle(own, { create: filesToKeep !== undefined })).createSyncAccessHandle();
    let isWritten = false;
    try {
      isWritten = file.write(bytes, { at: 0 }) === bytes.length;
      if (filesToKeep) file.truncate(bytes.length);
    } finally {
      file.close();
      if (!isWritten) await folder.removeEntry(own);
    }
  } finally {
    lock.release();
  }
}

async function newestFirst(folder: FileSystemDirectoryHandle): Promise<File[]> {
  const files: File[] = [];
  for await (const name of folder.keys()) {
    if (name.endsWith(EXTENSION)) files.push(await (await folder.getFileHandle(name)).getFile());
  }
  return files.sort((a, b) => b.lastModified - a.lastModified);
}
