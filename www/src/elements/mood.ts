import type { Emotion } from '../index.js';
import { element, icon } from './dom.js';
import { formatPercent, type Words } from './words.js';

export type Tone = 'positive' | 'negative' | 'other';

const FACE = 'M12 2.5a9.5 9.5 0 1 0 0 19 9.5 9.5 0 0 0 0-19M9 9.4v.6M15 9.4v.6';
const MOUTHS: Record<Tone, string> = {
  positive: 'M8 14.2q4 4 8 0',
  negative: 'M8.3 16.3q3.7-3.6 7.4 0',
  other: 'M8.5 15.2h7',
};

export function toneOf(label: string): Tone {
  if (label === 'positive' || label === '正面') return 'positive';
  return label === 'negative' || label === '负面' ? 'negative' : 'other';
}

/** A face, the label and its confidence. A keyword rule's answer says so in place of a figure. */
export function moodPill({ label, confidence, source }: Emotion, words: Words): HTMLElement {
  const tone = toneOf(label);
  const sureness =
    source === 'fallback'
      ? [words.byKeyword]
      : [formatPercent(confidence), element('span', { class: 'emo-unseen' }, ` ${words.confidence}`)];
  return element(
    'span',
    { class: 'emo-mood', part: `mood ${tone}`, 'data-tone': tone },
    icon(FACE + MOUTHS[tone]),
    element('b', {}, label),
    ' ',
    element('span', {}, ...sureness),
  );
}
