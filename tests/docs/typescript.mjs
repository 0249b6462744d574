// Checks a user's TypeScript against the built package's types.
import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../browser/support/server.mjs';

const FILE = join(ROOT, 'snippet.tsx');
const { options } = ts.convertCompilerOptionsFromJson(
  { strict: true, noUncheckedIndexedAccess: true, skipLibCheck: true, module: 'nodenext', jsx: 'react-jsx', types: [] },
  ROOT,
);

/** @type {(code: string) => string[]} */
export function typeErrors(code) {
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => (path === FILE ? code : ts.sys.readFile(path));
  return ts.getPreEmitDiagnostics(ts.createProgram([FILE], options, host)).map((each) => ts.formatDiagnostic(each, host));
}
