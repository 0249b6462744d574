// Where emochat/transformers gets a model under Node, and where it keeps it.
import assert from 'node:assert/strict';
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { env, pipeline } from 'emochat/transformers';
import { smallIndex } from '../browser/search-support.mjs';
import { hubWith } from '../browser/support/hub.mjs';
import { ggufOf, host } from '../browser/support/page.mjs';
import { scratch } from '../browser/support/project.mjs';
import { MODELS } from '../browser/support/server.mjs';

/** A preset with nothing of ours, for which any model can stand in. */
const PRESET = 'smollm2-360m';
const FILE = 'HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf';
const OFFLINE = { code: 'download_failed', message: /not on this device.*local_files_only/ };

async function freshHub(t) {
  const hub = await hubWith(t, FILE, ggufOf('tiny'));
  Object.assign(env, { remoteHost: `${hub.url}/`, cacheDir: await scratch(t), allowRemoteModels: true });
  return hub;
}

const start = async (...words) => (await pipeline(...words)).dispose();

test('told to stay offline, no pipeline sends a request', async (t) => {
  const hub = await freshHub(t);
  const cases = [['text-generation'], ['text-generation', PRESET], ['sentiment-analysis', `${hub.url}/a/b/`], ['text-generation', `${hub.url}/a.gguf`], ['feature-extraction'], ['feature-extraction', `${hub.url}/index/`]];
  for (const [task, model] of cases) await assert.rejects(start(task, model, { local_files_only: true }), OFFLINE);
  env.allowRemoteModels = false;
  await assert.rejects(start('feature-extraction', 'Xenova/all-MiniLM-L6-v2'), OFFLINE);
  assert.deepEqual(hub.requests, []);
});

test('a model comes from remoteHost once, and then from the disk', async (t) => {
  const hub = await freshHub(t);
  const downloads = () => hub.requests.filter(({ method, path }) => method === 'GET' && path === '/store/blob').length;
  await start('text-generation', PRESET);
  await start('text-generation', PRESET);
  assert.equal(downloads(), 1);
  const sent = hub.requests.length;
  await start('text-generation', PRESET, { local_files_only: true });
  assert.equal(hub.requests.length, sent);
  await start('text-generation', PRESET, { cache_dir: await scratch(t) });
  assert.equal(downloads(), 2);
});

test('an embedder is kept on the disk too', async (t) => {
  await freshHub(t);
  const site = await host(t, { files: smallIndex('/index/') });
  await start('feature-extraction', `${site.url}/index/`);
  const sent = site.requests.length;
  await start('feature-extraction', `${site.url}/index/`, { local_files_only: true });
  assert.equal(site.requests.length, sent);
});

test('with useFSCache off, or a folder that cannot be made, a model loads and is not kept', async (t) => {
  await freshHub(t);
  const file = join(env.cacheDir, 'file');
  env.useFSCache = false;
  await start('text-generation', PRESET).finally(() => (env.useFSCache = true));
  await start('text-generation', join(MODELS, 'tiny'));
  assert.deepEqual(await readdir(env.cacheDir), []);
  await writeFile(file, '');
  await start('text-generation', PRESET, { cache_dir: file });
});
