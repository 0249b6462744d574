/** Fetches one of the package's `.data` files. */
import { EmochatError, messageOf } from '../errors.js';
import { downloadWhole } from './download.js';

const ADVICE = "It is one of the package's files: copy the .data files from node_modules/emochat/pkg with the .wasm files.";

export async function fetchDataFile(url: string): Promise<Uint8Array> {
  function refusePage({ headers }: Response): void {
    // Many hosts answer a missing file with their front page.
    if (headers.get('content-type')?.startsWith('text/html')) throw new Error(`${url} is an HTML page.`);
  }
  try {
    return await downloadWhole(url, { cache: 'default', inspect: refusePage, ofPackage: true });
  } catch (thrown) {
    const known = thrown instanceof EmochatError ? thrown : undefined;
    throw new EmochatError(known?.code ?? 'worker_failed', `${messageOf(thrown)} ${ADVICE}`, known?.status);
  }
}
