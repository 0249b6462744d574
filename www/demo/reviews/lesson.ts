import type { Example } from '../../src/index.js';
import { areBuiltIn, isTopic, type Label } from './labels.js';
import { confidenceOf, labelOf, type Sheet } from './sheet.js';

/** Corrected rows are mostly unusual ones, so each label is topped up to this many examples with typical rows. */
const EXAMPLES_PER_LABEL = 16;
/** The engine refuses to learn a label that it has no head for from fewer. */
const FEWEST_PER_LABEL = 2;

export interface Lesson {
  /** True where the classifier starts from the model's own head. Any checked row is then enough, with no top-up. */
  isCorrection: boolean;
  /** Every checked row. */
  own: Example[];
  /** For each label, a top-up from the surer half of the model's own answers. */
  sure: Example[];
  /** The classifier's labels, by the names that it is given: a label may be renamed while it is learned. */
  taught: Map<string, Label>;
  /** Those of them with too few. */
  scarce: Label[];
  /** The model's labels, where the visitor sorts by others altogether. */
  replaced: Label[];
}

/** The labels that the model has chosen from. */
function givenLabels({ rows, labels }: Sheet): Label[] {
  return labels.list.filter((label) => rows.some((row) => row.guess?.ranked.some(([given]) => given === label)));
}

/** Whether the visitor has added topics beside the model's sentiments. Those are another question about the same rows. */
export function hasTopicsBesideSentiments(sheet: Sheet): boolean {
  if (sheet.labels.list.filter(isTopic).length < 2) return false;
  const given = givenLabels(sheet);
  return given.length > 0 && !given.some(isTopic);
}

/** The topics that the model must learn before it can label with them. */
export function unlearnedTopics(sheet: Sheet): Label[] {
  const { list } = sheet.labels;
  const topics = list.filter(isTopic);
  const unlearned = topics.filter((label) => !sheet.knows(label));
  const isInUse = (label: Label): boolean => sheet.rows.some((row) => labelOf(row) === label);
  return topics.length > 1 || (list.length > 1 && unlearned.some(isInUse)) ? unlearned : [];
}

/** `hasHeads` says that the model is known to have a head for every built-in label, which not every chat model has. */
export function lessonFrom(sheet: Sheet, { hasHeads, mixes }: { hasHeads: boolean; mixes: boolean }): Lesson {
  const { rows, labels } = sheet;
  const chosen = labels.list.filter((label) => rows.some((row) => row.checked === label));
  const given = givenLabels(sheet);
  const sortsByOthers = !areBuiltIn(labels.list) && chosen.length > 1 && !chosen.some((label) => given.includes(label));
  const replaced = hasTopicsBesideSentiments(sheet)
    ? labels.list.filter((label) => !mixes && !isTopic(label))
    : labels.list.filter((label) => sortsByOthers && !chosen.includes(label));
  const kept = labels.list.filter((label) => !replaced.includes(label));
  const isCorrection = hasHeads && areBuiltIn(kept);

  const lesson: Lesson = { isCorrection, own: [], sure: [], taught: new Map(), scarce: [], replaced };
  for (const label of kept) {
    const usable = rows.filter((row) => row.text && labelOf(row) === label);
    const checked = usable.filter((row) => row.checked);
    for (const { text } of checked) lesson.own.push({ text, label: label.name });
    if (isCorrection) {
      lesson.taught.set(label.name, label);
      continue;
    }
    const guessed = usable
      .filter((row) => !row.checked && row.guess?.source !== 'fallback')
      .sort((a, b) => (confidenceOf(b) ?? 0) - (confidenceOf(a) ?? 0));
    const surerHalf = Math.max(Math.ceil(guessed.length / 2), FEWEST_PER_LABEL - checked.length);
    const sure = guessed.slice(0, Math.min(Math.max(0, EXAMPLES_PER_LABEL - checked.length), surerHalf));
    for (const { text } of sure) lesson.sure.push({ text, label: label.name });
    const count = checked.length + sure.length;
    if (count > 0) lesson.taught.set(label.name, label);
    if (count > 0 && count < FEWEST_PER_LABEL) lesson.scarce.push(label);
  }
  return lesson;
}
