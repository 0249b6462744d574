import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './support/server.mjs';

/** A packed folder with heads, whose manifest lists an emo-only cut. */
export const FOLDER = join(ROOT, 'tests/fixtures/pack-emo-v1');
export const MANIFEST = JSON.parse(readFileSync(join(FOLDER, 'manifest.json'), 'utf8'));

export const namesOf = (parts) => [...new Set(parts.map(({ name }) => name))].sort();
export const sizeOf = (parts) => parts.reduce((sum, { size }) => sum + size, 0);

/** Every request for a part so far, repeats included. */
export const fetchedParts = (server) =>
  server.requests.flatMap(({ path }) => (path.endsWith('.bin') ? path.split('/').at(-1) : [])).sort();

/** The `files` that make the folder at `/m/` a new version, in which only the two headers differ. */
export function nextVersion() {
  const [files, manifest] = [{}, structuredClone(MANIFEST)];
  for (const [header] of [manifest.parts, manifest.emo]) {
    const text = readFileSync(join(FOLDER, header.name), 'latin1');
    const bytes = Buffer.from(text.replaceAll('speck', 'newer'), 'latin1');
    Object.assign(header, { name: `next-${header.name}`, sha256: createHash('sha256').update(bytes).digest('hex') });
    files[`/m/${header.name}`] = bytes;
  }
  return { ...files, '/m/manifest.json': JSON.stringify(manifest) };
}
