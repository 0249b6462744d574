import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { scratchFolder } from './app-support.mjs';
import { RELEASE, run } from './support/native.mjs';

const PAGES = {
  'returns.html':
    '<h1>Returns</h1><h2 id="bags">Bags</h2><p>Sealed bags can be returned within 14 days. Opened bags cannot be returned.',
  'payment.html': '<h1>Payment</h1><p>We accept Visa and Mastercard. We do not accept PayPal.',
  'visit.html': '<h1>Visit &lt;b&gt;us</h1><p>Dogs are welcome, says &lt;img src=x onerror="window.hacked=1"&gt;.',
};

/** What the command prints as JSON. */
export const command = async (...words) => JSON.parse((await run(join(RELEASE, 'emochat'), [...words, '--json'])).stdout);

/** A small shop's folder, with its index in `index/`. */
export async function indexedShop(t) {
  const site = join(await scratchFolder(t), 'site');
  await mkdir(site);
  for (const [name, html] of Object.entries(PAGES)) await writeFile(join(site, name), html);
  await command('index', site, '--out', join(site, 'index'));
  return { site, index: join(site, 'index') };
}
