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

const ASPECTS = ['quality', 'price', 'delivery', '味道'];
/** Long enough for a browser to save the keys and values of a system prompt that has it. */
const POLICY = 'Be kind, be brief, and say so if you do not know. '.repeat(5);

function speaker(number, random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const mark = `QZ${number}X`;
  return { pick, mark, remark: () => `My ${pick(THINGS)} ${mark} ${pick(VERDICTS)}.` };
}

/** One client's work on a chat model: a label, a reply, or a conversation. A tenth of those go on past their first fold. */
export function makeChatScript(number, random) {
  const { mark, remark } = speaker(number, random);
  const kind = ['emo', 'chat', 'session'][number % 3];
  // Labels, prompts and schemas of a client's own fill the engine's caches, which must stay bounded.
  const isParticular = random() < 0.1;
  if (kind === 'emo') {
    return { kind, mark, texts: [remark()], options: isParticular ? { labels: ['good', 'bad', mark] } : {} };
  }
  const options = { max_tokens: 2 + Math.floor(random() * 8), seed: number };
  if (kind === 'chat' && number % 10 === 1) {
    const schema = { type: 'object', properties: { [mark]: { type: 'boolean' } }, required: [mark] };
    return { kind, mark, texts: [remark()], options: { ...options, max_tokens: 40, schema } };
  }
  if (kind === 'chat') return { kind, mark, texts: [remark()], options: { ...options, system: isParticular ? `Help ${mark}. ${POLICY}` : undefined } };
  const remarks = Array.from({ length: number % 10 === 2 ? 10 : 1 }, (_, turn) => `Note ${turn + 1}: ${remark()}`);
  return { kind, mark, texts: [...remarks, `What is ${mark}?`], options };
}

/** One client's work on emo-mini: labels, aspects or themes. A tenth of the single texts have several passages. */
export function makeEncoderScript(number, random) {
  const { pick, mark, remark } = speaker(number, random);
  const remarks = (count) => Array.from({ length: count }, remark);
  const kind = ['emo', 'aspects', 'emo', 'emoBatch', 'aspects', 'themes'][number % 6];
  const input = ['emoBatch', 'themes'].includes(kind) ? remarks(6) : remarks(random() < 0.1 ? 14 : 1).join(' ');
  // A theme needs something that recurs.
  if (kind === 'themes') input.push(...input.slice(0, 1), ...input.slice(0, 1));
  return { kind, mark, texts: [input], options: kind === 'aspects' ? { aspects: [...THINGS.slice(0, 3), pick(ASPECTS)] } : {} };
}
