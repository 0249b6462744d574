/** The scores that need no judge. */
/** @typedef {import('./sample.mjs').Sample} Sample */

/** @type {(sample: Sample) => boolean} */
export function isChinese({ reply }) {
  return (reply.match(/\p{sc=Han}/gu)?.length ?? 0) > (reply.match(/\p{sc=Latin}+/gu)?.length ?? 0);
}

/** @type {(reply: string) => string[]} */
const sentencesOf = (reply) => reply.toLowerCase().split(/[.!?。！？\n]+/).map((each) => each.trim()).filter(Boolean);

/** Whether a sentence of the reply stands in three others too. @type {(sample: Sample, all: Sample[]) => boolean} */
export function isStock({ reply }, all) {
  return sentencesOf(reply).some((own) => all.filter((other) => sentencesOf(other.reply).includes(own)).length > 3);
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
