// What the clients say: seeded, and each with a mark that is its own.

export function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

const THINGS = ['kettle', 'hotel', 'novel', 'update', 'bicycle', '外卖'];
const VERDICTS = ['is a delight', 'broke at once', 'is not bad', 'was a waste of money', '很好', 'works 👍'];

export const MARKS = /QZ\d+X/g;

/** One client's work: a label, a reply, or a conversation. A tenth of those go on past their first fold. */
export function makeScript(number, random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const mark = `QZ${number}X`;
  const remark = () => `My ${pick(THINGS)} ${mark} ${pick(VERDICTS)}.`;
  const kind = ['emo', 'chat', 'session'][number % 3];
  // Labels and prompts of a client's own fill the engine's caches of prefixes, which must stay bounded.
  const isParticular = random() < 0.1;
  if (kind === 'emo') {
    return { kind, mark, texts: [remark()], options: isParticular ? { labels: ['good', 'bad', mark] } : {} };
  }
  const options = { max_tokens: 2 + Math.floor(random() * 8), seed: number };
  if (kind === 'chat') return { kind, mark, texts: [remark()], options: { ...options, system: isParticular ? `Help ${mark}.` : undefined } };
  const remarks = Array.from({ length: number % 10 === 2 ? 10 : 1 }, (_, turn) => `Note ${turn + 1}: ${remark()}`);
  return { kind, mark, texts: [...remarks, `What is ${mark}?`], options };
}
