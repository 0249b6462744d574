import { dirname, join } from 'node:path';
import { MODELS, ROOT } from '../tests/browser/support/server.mjs';

export { MODELS, ROOT };
export const PEERS = join(dirname(MODELS), 'bench');
export const PEER_MODELS = join(PEERS, 'models');
export const EMOCHAT = join(ROOT, 'target/release/emochat');
export const LOGITS_TOOL = join(ROOT, 'target/release/examples/logits');
