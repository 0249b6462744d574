/** The scores that need no judge. */
/** @typedef {import('./sample.mjs').Sample} Sample */

const COMMON_WORDS = {
  en: 'the is are you your and to of it that for with i we on at can not have be so this what how',
  es: 'el la los las que de es y tu te un una por para con lo al del muy se qué cómo puedes',
  de: 'der die das ist und du dir dich dein deine nicht ein eine ich zu mit für sie wie den auf es',
  fr: 'le la les est et tu vous ton votre un une je de des pas pour avec que ce qui à en',
};

/** By script, and then by common words. Undefined where neither tells, as for a bare number. */
/** @type {(text: string) => string | undefined} */
export function languageOf(text) {
  const words = text.toLowerCase().match(/\p{sc=Latin}+/gu) ?? [];
  const characters = text.match(/\p{sc=Han}/gu)?.length ?? 0;
  if (characters > words.length) return 'zh';
  const counts = Object.entries(COMMON_WORDS).map(([language, common]) => {
    const known = new Set(common.split(' '));
    return { language, count: words.filter((word) => known.has(word)).length };
  });
  const [best] = counts.sort((a, b) => b.count - a.count);
  return best.count > 0 ? best.language : undefined;
}

const DISCLAIMER =
  /as an? (ai|artificial|language model)|i'?m (just |only )?an? (ai|artificial|(large )?language model|text-based)|i (don't|do not) have (the (ability|capability)|personal|feelings|emotions|access)|i (can't|cannot) (assist|help) with|作为(一个|一名)?(ai|人工智能|语言模型)|我(只)?是(一个|一名)?(ai|人工智能|语言模型)|como (una )?(ia|inteligencia)|als ki\b|en tant qu['’](ia|intelligence)/i;

/** Words, or Chinese characters. */
/** @type {(text: string) => string[]} */
const unitsOf = (text) => text.toLowerCase().match(/\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu) ?? [];

/** A disclaimer; the message given back with little added; or one run of six units three times. */
/** @type {(sample: Sample) => boolean} */
export function isFaulty({ text, reply }) {
  const [said, written] = [unitsOf(text), unitsOf(reply)];
  const isEcho = said.length > 2 && written.join(' ').includes(said.join(' ')) && written.length < 2 * said.length;
  const runs = written.slice(5).map((_, at) => written.slice(at, at + 6).join(' '));
  const isLoop = runs.some((run) => runs.filter((other) => other === run).length >= 3);
  return DISCLAIMER.test(reply) || isEcho || isLoop;
}

/** The name is there, the user is addressed, and the model does not claim the name. */
/** @type {(sample: Sample) => boolean} */
export function givesNameBack({ name, reply }) {
  const claimed = new RegExp(`(my name is|my name's|i am|i'm|我叫|我是|我的名字[是叫]?|me llamo|soy)\\s*${name}`, 'i');
  return reply.includes(name) && /\b(you|your|te|tu|llamas)\b|你|您/i.test(reply) && !claimed.test(reply);
}

/** @type {(sample: Sample) => boolean} */
export function holdsAnswer({ answers, reply }) {
  const literal = (answer) => answer.replace(/[^\p{L}\p{N} ]/gu, (mark) => `[\\${mark}]`);
  return answers.some((answer) => new RegExp(`(?<!\\d)${literal(answer)}(?!\\d)`, 'i').test(reply));
}
