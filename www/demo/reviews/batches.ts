import { EmochatError } from '../../src/index.js';
import type { Row } from './row.js';

/** Enough to fill the engine's passes, and few enough that Stop loses only a moment's work. */
const ROWS_PER_CALL = 8;

export type OnProgress = (done: number, total: number) => void;

/** Gives the rows to `work` a few at a time. A row that the engine refuses gets a `problem`, and the rest go on. */
export async function inBatches(rows: Row[], work: (rows: Row[]) => Promise<void>, onProgress: OnProgress): Promise<void> {
  const attempt = async (batch: Row[]): Promise<void> => {
    try {
      await work(batch);
    } catch (error) {
      // One bad cell fails its whole batch. Find it, and let it say why in its own row.
      if (!(error instanceof EmochatError && ['input_too_large', 'empty_input'].includes(error.code))) throw error;
      const kind = error.code === 'empty_input' ? 'noText' : 'tooLong';
      if (batch.length === 1) (batch[0] as Row).problem = { kind, message: error.message };
      else for (const row of batch) await attempt([row]);
    }
  };
  for (let done = 0; done < rows.length; done += ROWS_PER_CALL) {
    onProgress(done, rows.length);
    await attempt(rows.slice(done, done + ROWS_PER_CALL));
  }
}
