// Writes what gets published into release/: node scripts/build-release.mjs [package] [command]
// The package needs pkg/, and the command needs Cargo's release build. Each platform makes its own command.
import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

/** Node's names for what .github/workflows/release.yml builds on. */
const PLATFORMS = ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64', 'win32-x64'];
const THIS_PLATFORM = `${process.platform}-${process.arch}`;
const PROGRAM = process.platform === 'win32' ? 'emochat.exe' : 'emochat';
const ROOT = fileURLToPath(new URL('..', import.meta.url));

const { values, positionals } = parseArgs({ options: { out: { type: 'string' } }, allowPositionals: true });
const out = resolve(values.out ?? join(ROOT, 'release'));
const { scripts, devDependencies, imports, ...published } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const { version, license } = published;
const { GITHUB_SERVER_URL, GITHUB_REPOSITORY } = process.env;
/** npm takes a package from a trusted publisher only if it names the repository whose workflow built it. */
const repository = GITHUB_REPOSITORY && { type: 'git', url: `git+${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}.git` };

/** `files` maps names in the package to paths. @type {(manifest: object, files: Record<string, string>) => void} */
function pack(manifest, files) {
  mkdirSync(out, { recursive: true });
  const folder = mkdtempSync(join(out, 'partial-'));
  try {
    writeFileSync(join(folder, 'package.json'), `${JSON.stringify({ ...manifest, repository }, null, 2)}\n`);
    for (const [name, path] of Object.entries({ LICENSE: 'LICENSE', ...files }))
      cpSync(resolve(ROOT, path), join(folder, name), { recursive: true, dereference: true });
    const tarball = execSync('npm pack --loglevel error', { cwd: folder, encoding: 'utf8' }).trim();
    renameSync(join(folder, tarball), join(out, tarball));
    console.log(`Wrote ${join(out, tarball)}`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const PARTS = {
  // The repository's package.json has no `bin`: an install from git has no command, and must not hide Cargo's.
  package() {
    const commands = [...PLATFORMS, THIS_PLATFORM].map((platform) => [`@emochat/${platform}`, version]);
    pack(
      { ...published, bin: { emochat: 'pkg/node/command.js' }, optionalDependencies: Object.fromEntries(commands) },
      { pkg: 'pkg', 'README.md': 'README.md' },
    );
  },

  command() {
    const program = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', 'release', PROGRAM);
    const manifest = {
      name: `@emochat/${THIS_PLATFORM}`,
      version,
      description: `The emochat command for ${THIS_PLATFORM}, which the package emochat installs`,
      license,
      os: [process.platform],
      cpu: [process.arch],
      // Only Linux may have this field. Elsewhere npm finds no libc, and so no match.
      libc: process.platform === 'linux' ? [process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl'] : undefined,
      // Yarn would otherwise leave the program in a zip file.
      preferUnplugged: true,
    };
    pack(manifest, { [PROGRAM]: program });
    cpSync(program, join(out, PROGRAM));
  },
};

for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  if (!Object.hasOwn(PARTS, part)) throw new Error(`A release has a package and a command, but no ${part}.`);
  PARTS[part]();
}
