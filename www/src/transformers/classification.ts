import type { Emochat, Emotion } from '../index.js';
import { unsupported } from './refusal.js';

interface Scored {
  label: string;
  score: number;
}

interface Ranked {
  sequence: string;
  labels: string[];
  scores: number[];
}

function ranked({ scores }: Emotion): Scored[] {
  return Object.entries(scores)
    .map(([label, score]) => ({ label, score }))
    .sort((a, b) => b.score - a.score);
}

/** As in transformers.js, the result is a flat list when `top_k` is 1 or the input is a single text. */
export function sentiment(ai: Emochat) {
  return async (texts: string | string[], { top_k = 1 }: { top_k?: number | null } = {}): Promise<Scored[] | Scored[][]> => {
    const emotions = await ai.emoBatch([texts].flat(), { labels: ['POSITIVE', 'NEGATIVE'] });
    const each = emotions.map((emotion) => ranked(emotion).slice(0, top_k || undefined));
    return top_k === 1 || !Array.isArray(texts) ? each.flat() : each;
  };
}

/** The model only chooses among labels, so a single one is weighed against this. */
const rivalOf = (label: string): string => (/^\s*something else\s*$/i.test(label) ? 'other' : 'something else');

export function zeroShot(ai: Emochat) {
  return async (texts: string | string[], candidates: string | string[], options: { multi_label?: boolean } = {}): Promise<Ranked | Ranked[]> => {
    const labels = [candidates].flat();
    const rivals = labels.length === 1 ? labels.map(rivalOf) : [];
    if (options.multi_label && labels.length > 1) throw unsupported('multi_label with several labels');
    const all = [texts].flat();
    const emotions = await ai.emoBatch(all, { labels: [...labels, ...rivals] });
    const rankings = emotions.map((emotion) => ranked(emotion).filter(({ label }) => !rivals.includes(label)));
    const each = rankings.map((own, index) => ({
      sequence: all[index]!,
      labels: own.map(({ label }) => label),
      scores: own.map(({ score }) => score),
    }));
    return Array.isArray(texts) ? each : each[0]!;
  };
}
