// All that the manual shows and no test runs, with the reasons.

/**
 * Lines of `sh` snippets, by how they begin. The rest of such a snippet still runs.
 * @type {Record<string, string>}
 */
export const COMMANDS = {
  './build.sh test': 'It runs this test.',
  './build.sh demo': 'It packs the full-size model, which takes minutes, and serves until it is stopped.',
  './build.sh release': 'It compiles everything. tests/install/release.test.mjs runs its last step.',
  'npm install': "tests/install/release.test.mjs installs the release's tarballs.",
  './build.sh check-preset': 'It downloads the published weights of each default model.',
  './build.sh bench': 'It downloads gigabytes of other engines and measures for many minutes.',
};

/**
 * Whole snippets, by their language: for what only another product can read, such as a host's configuration.
 * @type {Record<string, string>}
 */
export const KINDS = {};
