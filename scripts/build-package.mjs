// Makes pkg/ from www/src and the output of scripts/build-wasm.sh.
import { execFileSync } from 'node:child_process';
import { copyFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const MODULES = ['simd128', 'relaxed', 'simd128-threads', 'relaxed-threads', 'tables'];

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
await rm('pkg', { recursive: true, force: true });

const common = { bundle: true, format: 'esm', target: 'es2022', outdir: 'pkg', logLevel: 'warning' };
await build({
  ...common,
  minify: true,
  entryPoints: { index: 'www/src/index.ts', elements: 'www/src/elements/index.ts' },
  plugins: [shareIndex()],
});
// Bundlers copy the worker as a plain file, so it must import nothing, and they do not minify it.
await build({ ...common, minify: true, entryPoints: { worker: 'www/src/worker/main.ts' } });

// Node runs the same code, with the web's names that it lacks put in.
const node = { ...common, platform: 'node', outdir: 'pkg/node' };
await build({ ...node, entryPoints: ['www/src/index.ts'], inject: ['www/src/node/page-scope.ts'] });
await build({ ...node, entryPoints: { worker: 'www/src/worker/main.ts' }, inject: ['www/src/node/worker-scope.ts'] });
await build({ ...node, entryPoints: ['www/src/node/command.ts'] });

await Promise.all(MODULES.map((name) => copyFile(`www/wasm/${name}.wasm`, `pkg/${name}.wasm`)));

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '--project', 'www/src/tsconfig.package.json'], { stdio: 'inherit' });
await copyFile('www/src/element-types.d.ts', 'pkg/types/element-types.d.ts');

/** The elements import index.js and hold no copy of it, so a page has one EmochatError and one default model. */
function shareIndex() {
  return {
    name: 'share-index',
    setup: (bundler) =>
      bundler.onResolve({ filter: /^\.\.\/index\.js$/ }, () => ({ path: './index.js', external: true })),
  };
}
