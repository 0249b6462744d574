// What a schema costs in the browser: to get ready, and for each token.
import { startInBrowser } from '../browser.mjs';
import { using } from '../calls.mjs';
import { emochat } from '../engines.mjs';
import { printTable, summary } from '../report.mjs';
import { takeTurns } from '../sampling.mjs';

const GRANITE = emochat('emochat, Granite', 'granite-4.0-350m');
/** Nothing of a long string is forced, so each token pays for its mask and saves no pass. */
const PROSE = { type: 'string', minLength: 100, maxLength: 160 };
const usual = (round) => ({
  type: 'object',
  properties: {
    name: { type: 'string' },
    age: { type: 'integer', minimum: 0, maximum: 100 + round },
    mood: { enum: ['happy', 'calm', 'sad'] },
    hobbies: { type: 'array', items: { type: 'string' }, maxItems: 2 },
  },
  required: ['name', 'age', 'mood', 'hobbies'],
});

/** @param {import('../main.mjs').Plan} plan */
export async function run({ allow }) {
  await using([() => startInBrowser(GRANITE, { threads: 1 })], async ([engine]) => {
    const complete = (text, schema, maxTokens) => engine.call('complete', { text, schema, maxTokens, adapter: false });
    const story = 'Write a story about a lighthouse keeper.';
    const kinds = [() => complete(story, undefined, 32), () => complete(story, PROSE), () => complete('Make up a person.', usual(0))];
    for (const kind of kinds) await kind();
    const samples = await takeTurns(kinds, allow(9, 20), (kind) => kind());
    const perToken = ({ decodeMs, completionTokens }) => decodeMs / (completionTokens - 1);
    const ready = [];
    for (let round = 1; round <= 9; round++) ready.push(await engine.call('play', { name: 'schemaReady', schema: usual(round) }));
    const names = ['free', 'a long string', 'a usual object'];
    const rows = names.map((name, at) => [`${name}, ms a token`, summary(samples[at].map(perToken))]);
    printTable('Schemas, on Granite and one thread', ['', 'measured'], [...rows, ['a new schema is ready, ms', summary(ready)]]);
  });
}
