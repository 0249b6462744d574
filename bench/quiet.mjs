// Other work on the machine slows some engines more than others, which no median mends.
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { progress } from './report.mjs';

const WATCH_MS = 500;
const TOLERATED_CORES = 0.5;

const busyMs = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);

/** Call it while no engine computes. */
export async function warnIfBusy() {
  const before = busyMs();
  await sleep(WATCH_MS);
  const cores = (busyMs() - before) / WATCH_MS;
  if (cores > TOLERATED_CORES) progress(`Warning: other work is using ${cores.toFixed(1)} cores, which spoils timings.`);
}
