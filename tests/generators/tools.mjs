// Installs the generators that are not Debian's into .cache/generators, and runs a generator.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { run } from '../browser/support/native.mjs';
import { ROOT } from '../browser/support/server.mjs';

export const TOOLS = join(process.env.EMOCHAT_CACHE ?? join(ROOT, '.cache'), 'generators');
const FROM_PYPI = ['sphinx==9.0.4', 'sphinx-design==0.8.0', 'mkdocs==1.6.1', 'mkdocs-material==9.8.3'];
const FROM_NPM = ['vitepress@1.6.4', '@docusaurus/core@3.10.2', '@docusaurus/preset-classic@3.10.2', 'react@19', 'react-dom@19'];
const MDBOOK = '0.5.2';

const PATH = [...['python/bin', 'node_modules/.bin', 'bin'].map((folder) => join(TOOLS, folder)), process.env.PATH].join(delimiter);

/** Runs a command line in `cwd`, with the installed generators on its path. */
export const runIn = (cwd, [command, ...words]) => run(command, words, { cwd, env: { ...process.env, PATH } });

const INSTALLERS = {
  python: [
    ['python3', '-m', 'venv', 'python'],
    ['python/bin/pip', 'install', '--quiet', ...FROM_PYPI],
  ],
  npm: [['npm', 'install', '--prefix', '.', '--no-audit', '--no-fund', ...FROM_NPM]],
  cargo: [['cargo', 'install', '--locked', '--root', '.', `mdbook@${MDBOOK}`]],
};

/** Installs `command` with this installer, unless it is there. */
export async function install(command, installer) {
  await mkdir(TOOLS, { recursive: true });
  if (PATH.split(delimiter).some((folder) => existsSync(join(folder, command)))) return;
  if (!installer) throw new Error(`${command} is missing: apt-get install hugo jekyll jekyll-theme-minima`);
  for (const line of INSTALLERS[installer]) await runIn(TOOLS, line);
}
