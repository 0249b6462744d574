/**
 * A Web Lock guards each folder of the cache. A frozen tab keeps its locks, so the holder sends a heartbeat,
 * and a waiter that hears none steals the lock.
 */
const BEAT_MS = 1000;
/** Beats are counted and not clocked, so that a waiter which was itself frozen does not steal the lock on waking. */
const MISSED_BEATS = 10;

export interface ModelLock {
  /** True once another tab has stolen the lock. This holder must then stop changing the folder. */
  lost: boolean;
  /** The browser also releases the lock when its worker is terminated. */
  release(): void;
}

const lockName = (id: string): string => `emochat:model:${id}`;

export async function lockModel(id: string, onWait?: () => void): Promise<ModelLock> {
  const name = lockName(id);
  const free = await take(name, { ifAvailable: true });
  if (free) return free;
  onWait?.();

  const timeout = new AbortController();
  const channel = new BroadcastChannel(name);
  let missed = 0;
  channel.onmessage = () => (missed = 0);
  const timer = setInterval(() => ++missed === MISSED_BEATS && timeout.abort(), BEAT_MS);
  try {
    return (await take(name, { signal: timeout.signal }).catch(() => take(name, { steal: true })))!;
  } finally {
    clearInterval(timer);
    channel.close();
  }
}

/** Never steals. It is for a write that matters less than a frozen tab's download. */
export async function waitForModel(id: string): Promise<ModelLock> {
  return (await take(lockName(id), {}))!;
}

function take(name: string, options: LockOptions): Promise<ModelLock | undefined> {
  return new Promise((resolve, reject) => {
    let held: ModelLock | undefined;
    navigator.locks
      .request(name, options, async (granted) => {
        if (!granted) return resolve(undefined);
        const channel = new BroadcastChannel(name);
        const beat = (): void => channel.postMessage(null);
        const timer = setInterval(beat, BEAT_MS);
        beat();
        await new Promise<void>((release) => resolve((held = { lost: false, release })));
        clearInterval(timer);
        channel.close();
      })
      .catch((thrown: unknown) => {
        if (!held) return reject(thrown);
        held.lost = true;
        held.release();
      });
  });
}
