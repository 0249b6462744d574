/** Counts rows by label, for the demo's charts. These run on the page, so that a chart follows a click at once. */
import instantiate, * as bindings from '../wasm/tables.js';
import { EmochatError, messageOf } from './errors.js';
import { moduleUrl, type Grouping, type Tally } from './tables.js';

/** As in src/table/findings/suggestions.rs. More are not worth copying. */
const TEXTS_FOR_SUGGESTIONS = 2000;

/** The other functions work once this has settled. */
export async function loadTallies(): Promise<void> {
  await instantiate({ module_or_path: moduleUrl() }).catch((thrown: unknown) => {
    throw new EmochatError('download_failed', messageOf(thrown));
  });
}

/** `given` has each row's index among the labels, or -1. */
export function tally(labels: number, given: Int32Array): Tally {
  return bindings.tally(labels, given) as Tally;
}

export function tallyGroups(labels: number, given: Int32Array, grouping: Grouping): Tally[] {
  return bindings.tallyGroups(labels, given, JSON.stringify(grouping)) as Tally[];
}

export function percentages(counts: number[]): number[] {
  return [...bindings.percentages(Uint32Array.from(counts))];
}

export function suggestAspects(texts: string[]): string[] {
  return bindings.suggestAspects(texts.slice(0, TEXTS_FOR_SUGGESTIONS)) as string[];
}
