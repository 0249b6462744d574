// The checksums that follow a cached part, in each version of their format.
/* global emochat */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { launchProfile } from './support/chromium.mjs';
import { host, tryLoad, visit } from './support/page.mjs';

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));
const json = (name) => JSON.parse(fixture(name));
const [PART] = json('pack-v1/manifest.json').parts;
const BYTES = fixture(`pack-v1/${PART.name}`);
const checksums = (version) => json(`browser-checksums-v${version}.json`).checksums;

/** Puts a model of one part into the page's cache, and gives a way to read what follows the part. */
async function cache(page, record, file) {
  await page.evaluate(
    async ([record, bytes]) => {
      const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(record.id)));
      const name = Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
      let folder = await navigator.storage.getDirectory();
      for (const each of ['emochat-models', name]) folder = await folder.getDirectoryHandle(each, { create: true });
      const files = { 'whole.json': JSON.stringify(record), [record.parts[0].sha256]: new Uint8Array(bytes) };
      for (const [each, content] of Object.entries(files)) {
        globalThis.lastFile = await folder.getFileHandle(each, { create: true });
        await new Blob([content]).stream().pipeTo(await globalThis.lastFile.createWritable());
      }
    },
    [record, [...file]],
  );
  const read = async (size) => [...new Uint8Array(await (await globalThis.lastFile.getFile()).slice(size).arrayBuffer())];
  return async () => Buffer.from(await page.evaluate(read, PART.size)).toString('hex');
}

test('cached models of every version', { timeout: 120_000 }, async (t) => {
  const context = await launchProfile();
  t.after(() => context.close());

  for (const [model, part] of [['/m/', PART], ['/m.gguf', { ...PART, name: undefined }]]) {
    const setUp = async (t, file) => {
      const server = await host(t, { files: { '/reference.gguf': BYTES } });
      server.fault(/^\/m[/.]/, { status: 403 });
      const page = await visit(t, context, server.url);
      const record = { ...json('browser-cache-v1.json'), id: server.url + model, size: part.size, parts: [part] };
      return { server, page, stored: await cache(page, record, file) };
    };

    for (const version of [1, 2]) {
      await t.test(`${model} with checksums of version ${version} opens without its host`, async (t) => {
        const { server, page, stored } = await setUp(t, Buffer.concat([BYTES, Buffer.from(checksums(version), 'hex')]));
        const loaded = await tryLoad(page, { model });
        assert.equal(loaded.message, undefined);
        assert.deepEqual([loaded.info.cached, loaded.info.cacheReason], [true, undefined]);
        assert.ok(!server.requests.some(({ method, path }) => method === 'GET' && /\.bin$|m\.gguf$/.test(path)));
        assert.deepEqual(loaded.answers, (await tryLoad(page, { model: '/reference.gguf', cache: false })).answers);
        assert.equal(await stored(), checksums(2));
        assert.equal((await page.evaluate(() => emochat.listModels()))[0].bytes, PART.size);
      });
    }

    await t.test(`${model} is not trusted if it was damaged under version 1`, async (t) => {
      const file = Buffer.concat([BYTES, Buffer.from(checksums(1), 'hex')]);
      file[PART.size - 100] ^= 1;
      const { page } = await setUp(t, file);
      assert.equal((await tryLoad(page, { model })).code, 'download_failed');
    });
  }
});
