// Turns a js snippet into a module that checks what its comments promise.
import { build } from 'esbuild';
import { ROOT } from '../browser/support/server.mjs';

/** `await f(); // { label: 'a', … }` and `console.log(x); // 'a'` promise the quoted values. */
const PROMISE = /^( *)(?:(await .*)|console\.log\((.*)\)); *\/\/ ('[^']*'$|\{.*\})/gm;
const DECLARATION = /^(?:const|let) (\w+|\{[\w, ]+\}) =/gm;

/** Runs inside the snippet's module. @type {(value: unknown, shown: string) => void} */
function assertShown(value, shown) {
  for (const [, key, expected] of shown.matchAll(/(?:^|(\w+): )'([^']*)'/g)) {
    const found = key ? value?.[key] : value;
    if (found !== expected) throw new Error(`The page shows ${shown}, but ${key ?? 'it'} is ${JSON.stringify(found)}.`);
  }
}

/** Catches a field that is taken from a result which has none. @type {(variables: object) => void} */
function assertDefined(variables) {
  for (const [name, value] of Object.entries(variables))
    if (value === undefined) throw new Error(`The snippet's ${name} is undefined.`);
}

/** @type {(code: string) => string} */
export function withChecks(code) {
  const names = [...code.matchAll(DECLARATION)].flatMap(([, pattern]) => pattern.match(/\w+/g));
  const checked = code.replace(
    PROMISE,
    (_, indent, awaited, logged, shown) => `${indent}assertShown(${awaited ?? logged}, ${JSON.stringify(shown)});//`,
  );
  return `${checked}\n;assertDefined({ ${names} });\n${assertShown}\n${assertDefined}\n`;
}

/** Puts in the libraries that a snippet imports, as a bundler would. @type {(code: string) => Promise<string>} */
export async function bundled(code) {
  const { outputFiles } = await build({
    stdin: { contents: code, resolveDir: ROOT },
    bundle: true,
    format: 'esm',
    write: false,
    logLevel: 'silent',
    plugins: [
      {
        name: 'leave-to-the-page',
        setup: (bundler) =>
          bundler.onResolve({ filter: /^(emochat|\.|\/)/ }, ({ path, importer }) =>
            importer === '<stdin>' ? { path, external: true } : undefined,
          ),
      },
    ],
  });
  return outputFiles[0].text;
}
