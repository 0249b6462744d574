/** A folder on the disk, with as much of the origin private file system's interface as the cache uses. */
import { closeSync, constants, ftruncateSync, openSync, readSync, writeSync } from 'node:fs';
import { mkdir, readdir, readFile, rmdir, stat, unlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export class DiskFolder {
  constructor(private readonly path: string) {}

  async getDirectoryHandle(name: string, { create = false } = {}): Promise<DiskFolder> {
    const path = join(this.path, name);
    await (create ? mkdir(path, { recursive: true }) : stat(path));
    return new DiskFolder(path);
  }

  async getFileHandle(name: string, { create = false } = {}): Promise<DiskFile> {
    const path = join(this.path, name);
    await (create ? writeFile(path, '', { flag: 'a' }) : stat(path));
    return new DiskFile(path);
  }

  async *keys(): AsyncGenerator<string> {
    yield* await readdir(this.path);
  }

  /** Removes a file or an empty folder. */
  async removeEntry(name: string): Promise<void> {
    const path = join(this.path, name);
    await ((await stat(path)).isDirectory() ? rmdir(path) : unlink(path));
  }
}

class DiskFile {
  constructor(private readonly path: string) {}

  async getFile(): Promise<Pick<File, 'size' | 'text'>> {
    return { size: (await stat(this.path)).size, text: () => readFile(this.path, 'utf8') };
  }

  createSyncAccessHandle({ mode }: { mode: 'read-only' | 'readwrite' }): Promise<object> {
    const file = openSync(this.path, mode === 'readwrite' ? constants.O_RDWR : constants.O_RDONLY);
    return Promise.resolve({
      read: (target: Uint8Array, { at }: { at: number }) => readSync(file, target, 0, target.byteLength, at),
      write: (bytes: Uint8Array, { at }: { at: number }) => writeSync(file, bytes, 0, bytes.byteLength, at),
      truncate: (size: number) => ftruncateSync(file, size),
      close: () => closeSync(file),
    });
  }
}
