// Writes the demo app and its packed models as a static site. USAGE has the flags.
import { createHash } from 'node:crypto';
import { constants, copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';

const DEMO = fileURLToPath(new URL('../www/demo', import.meta.url));
const PACKAGE = fileURLToPath(new URL('../pkg', import.meta.url));

const USAGE = 'Usage: node scripts/build-site.mjs --model DIR [--emo-mini DIR] [--large-model DIR] [--manual DIR] --out DIR';
/** Cloudflare Pages, for one, refuses anything larger. */
const MAX_FILE_BYTES = 25 * 2 ** 20;
/** All that a site holds. A folder with anything else in it is somebody's work, and is not replaced. */
const SITE_ENTRY = /^(index\.html|app\.webmanifest|service-worker\.js|model|large-model|emo-mini|manual|assets-[0-9a-f]{12}|\.DS_Store)$/;

/** Only the Manual tab needs these, so the service worker stores them at their first use. */
const ON_DEMAND = /\/(search|encoder)[\w.-]*$/;

/** @type {(entry: string, options?: import('esbuild').BuildOptions) => Uint8Array} */
const bundle = (entry, options) => {
  const common = { bundle: true, minify: true, format: 'esm', target: 'es2022', charset: 'utf8', write: false };
  return buildSync({ entryPoints: [join(DEMO, entry)], ...common, ...options }).outputFiles[0].contents;
};

/**
 * @param {Map<string, unknown>} models By their folders in the site.
 * @returns {Map<string, Uint8Array>} The files of the assets folder, by their path in it.
 */
function collectAssets(models) {
  if (!existsSync(join(PACKAGE, 'worker.js'))) throw new Error('pkg/ is not built. Run ./build.sh first.');
  const define = { SITE_HAS_MINI: String(models.has('emo-mini')), SITE_HAS_LARGE: String(models.has('large-model')) };
  const assets = new Map([
    ['main.js', bundle('main.ts', { define })],
    ['main.css', bundle('main.css')],
  ]);
  for (const name of readdirSync(PACKAGE).sort()) {
    if (/worker\.js$|(?<!grammar)\.wasm$|^risk\.data$/.test(name)) assets.set(name, readFileSync(join(PACKAGE, name)));
  }
  for (const name of readdirSync(join(DEMO, 'static'), { recursive: true }).sort()) {
    const path = join(DEMO, 'static', name);
    if (statSync(path).isFile()) assets.set(name.replaceAll(sep, '/'), readFileSync(path));
  }
  return assets;
}

/**
 * Assets go in a folder named after a hash of the whole app, so no cache can mix two versions.
 * @param {Map<string, unknown>} models By their folders in the site.
 * @param {string} [manual] What scripts/build-manual.mjs wrote.
 * @returns {Map<string, Uint8Array | string>} Every file but the models' and the index's, by its path in the site.
 */
function buildShell(models, manual) {
  const assets = collectAssets(models);
  const [page, manifest, worker] = ['index.html', 'app.webmanifest', 'service-worker.ts'].map((name) =>
    readFileSync(join(DEMO, name), 'utf8'),
  );
  const pages = (manual ? readdirSync(manual).sort() : []).filter((name) => name.endsWith('.html'));
  const manualFiles = pages.map((name) => [`manual/${name}`, readFileSync(join(manual, name))]);
  const version = createHash('sha256').update(page + manifest + worker);
  for (const [name, content] of [...assets, ...manualFiles]) version.update(name).update(content);
  const folder = `assets-${version.digest('hex').slice(0, 12)}`;

  const shell = new Map([...assets].map(([name, content]) => [`${folder}/${name}`, content]));
  shell.set('app.webmanifest', manifest.replaceAll('ASSETS', folder));
  const files = [...shell].filter(([path]) => !ON_DEMAND.test(path)).map(([path, content]) => {
    return { path, integrity: `sha256-${createHash('sha256').update(content).digest('base64')}` };
  });
  for (const [path, content] of manualFiles) shell.set(path, content);
  // An answer may link to any page of the manual, offline too. They have no hash, because hosts add snippets to HTML.
  files.push(...manualFiles.map(([path]) => ({ path })));
  const shown = manual ? page : page.replace(/<!-- manual -->.*?<!-- \/manual -->/gs, '');
  shell.set('index.html', shown.replaceAll('ASSETS', folder));
  const define = { SHELL: JSON.stringify({ assets: folder, files }) };
  shell.set('service-worker.js', bundle('service-worker.ts', { format: 'iife', define }));
  return shell;
}

/**
 * @param {string} model
 * @param {string} preset What to pack if `model` is broken.
 * @returns {{ kind?: string, files: string[] }} The paths of the manifest and its parts, and of nothing beside them.
 */
function readModel(model, preset) {
  const advice = `Make one with: emochat pack ${preset} --out DIR`;
  try {
    const { kind, parts, emo = [], aspects = [] } = JSON.parse(readFileSync(join(model, 'manifest.json'), 'utf8'));
    const names = [...parts, ...emo, ...aspects].map(({ name, size }) => {
      if (name !== basename(name)) throw new Error(`the part ${name} lies outside it`);
      if (statSync(join(model, name)).size !== size) throw new Error(`${name} is not the size in manifest.json`);
      if (size > MAX_FILE_BYTES) throw new Error(`${name} is over 25 MiB`);
      return name;
    });
    return { kind, files: [...new Set(names), 'manifest.json'].map((name) => join(model, name)) };
  } catch (error) {
    throw new Error(`${model} is not a whole packed model (${error.message}). ${advice}`, { cause: error });
  }
}

/** @param {string} out */
function checkReplaceable(out) {
  const entries = existsSync(out) ? readdirSync(out) : [];
  const stranger = entries.includes('service-worker.js') ? entries.find((name) => !SITE_ENTRY.test(name)) : entries[0];
  if (stranger) throw new Error(`${out} holds ${stranger}, which would be lost. Give --out a new or empty folder.`);
}

/** @returns {Map<string, string[]>} The files to copy into each model's folder in the site. */
function listModels({ model, 'emo-mini': miniFolder, 'large-model': largeFolder }) {
  const { kind, files } = readModel(model, 'granite-4.0-350m');
  const folders = new Map([['model', files]]);
  if (largeFolder !== undefined) folders.set('large-model', readModel(largeFolder, 'smollm2-1.7b').files);
  // A site whose one model is an encoder needs no second copy of it.
  if (miniFolder === undefined || kind === 'encoder') return folders;
  const mini = readModel(miniFolder, 'emo-mini');
  if (mini.kind !== 'encoder') throw new Error(`${miniFolder} is not emo-mini. Make it with: emochat pack emo-mini --out DIR`);
  return folders.set('emo-mini', mini.files);
}

function main() {
  const folder = { type: 'string' };
  const { values } = parseArgs({ options: { model: folder, 'emo-mini': folder, 'large-model': folder, manual: folder, out: folder } });
  if (!values.model || !values.out) throw new Error(USAGE);
  const out = resolve(values.out);
  checkReplaceable(out);
  const models = listModels(values);
  const shell = buildShell(models, values.manual);

  // Built aside and moved in whole, so that a failure leaves the last site as it was.
  mkdirSync(dirname(out), { recursive: true });
  const scratch = mkdtempSync(`${out}.partial-`);
  const site = join(scratch, 'site');
  try {
    for (const [name, files] of models) {
      mkdirSync(join(site, name), { recursive: true });
      for (const file of files) copyFileSync(file, join(site, name, basename(file)), constants.COPYFILE_FICLONE);
    }
    for (const [path, content] of shell) {
      mkdirSync(dirname(join(site, path)), { recursive: true });
      writeFileSync(join(site, path), content);
    }
    if (values.manual) cpSync(join(values.manual, 'index'), join(site, 'manual/index'), { recursive: true });
    if (existsSync(out)) renameSync(out, join(scratch, 'replaced'));
    renameSync(site, out);
  } finally {
    rmSync(scratch, { recursive: true });
  }
  console.log(`Wrote ${values.out}. Upload it to any static host, under any path.`);
}

try {
  main();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
