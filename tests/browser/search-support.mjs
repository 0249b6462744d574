import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { scratchFolder } from './app-support.mjs';
import { RELEASE, run } from './support/native.mjs';
import { ROOT } from './support/server.mjs';

const PAGES = {
  'returns.html':
    '<h1>Returns</h1><h2 id="bags">Bags</h2><p>Sealed bags can be returned within 14 days. Opened bags cannot be returned.',
  'payment.html': '<h1>Payment</h1><p>We accept Visa and Mastercard. We do not accept PayPal.',
  'visit.html': '<h1>Visit &lt;b&gt;us</h1><p>Dogs are welcome, says &lt;img src=x onerror="window.hacked=1"&gt;.',
};

/** What the command prints as JSON. */
export const command = async (...words) => JSON.parse((await run(join(RELEASE, 'emochat'), [...words, '--json'])).stdout);

/** A small shop's folder, with its index in `index/`. */
export async function indexedShop(t, morePages = {}) {
  const site = join(await scratchFolder(t), 'site');
  await mkdir(site);
  for (const [name, html] of Object.entries({ ...PAGES, ...morePages })) await writeFile(join(site, name), html);
  await command('index', site, '--out', join(site, 'index'));
  return { site, index: join(site, 'index') };
}

/** The files of the small index of version 1, by the paths that they have under `folder`. */
export function smallIndex(folder) {
  const source = join(ROOT, 'tests/fixtures/index-v1');
  return Object.fromEntries(readdirSync(source).map((name) => [folder + name, readFileSync(join(source, name))]));
}

/** Does to the small index in `files` what indexing again does: its pages and vectors get new contents and names. */
export function indexAgain(files, folder, day) {
  const manifest = JSON.parse(files[`${folder}index.json`]);
  const replace = ([part], change) => {
    const bytes = Buffer.from(change(files[folder + part.name]));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    delete files[folder + part.name];
    Object.assign(part, { name: part.name.replace(/-\w+/, `-${sha256.slice(0, 12)}`), size: bytes.length, sha256 });
    files[folder + part.name] = bytes;
  };
  replace(manifest.pages, (bytes) => bytes.toString().replace(/\w+days/, day));
  replace(manifest.meaning.vectors, (bytes) => bytes.map((byte, at) => (at === bytes.length - 1 ? byte + 1 : byte)));
  files[`${folder}index.json`] = JSON.stringify(manifest);
}
