// What the default model does with people's messages, requests, a shop's facts and lists.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { startServer } from './support.mjs';

const DIRECT = 'Answer the request directly and briefly.';
let server;
before(async () => (server = await startServer('granite-4.0-350m')));
after(() => server.stop());

const chat = (text, options) => server.post('/chat', { text, max_tokens: 32, ...options });
const reply = async (...given) => (await chat(...given)).reply;
const turn = (said, replied) => [{ role: 'user', content: said }, { role: 'assistant', content: replied }];
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });

test('news gets a reply about what was said', async () => {
  assert.match(await reply('i finaly passed my welding exam'), /welding|exam/);
  assert.match(await reply('Our old greyhound died on Sunday.'), /(sorry|sad).*greyhound|greyhound.*sad/i);
});

test('a request gets the plain model, told to answer directly', async () => {
  for (const text of ['What are some foods that are toxic to cats?', 'Translate into Spanish: the shop is closed']) {
    assert.equal(await reply(text), await reply(text, { adapter: false, system: DIRECT }));
  }
  assert.match(await reply('怎么挑西瓜'), /^\P{sc=Latin}+$/u);
  const system = 'Translate every message into French.';
  assert.equal(await reply('I lost my keys', { system }), await reply('I lost my keys', { system, adapter: false }));
});

test('a session hands a request over as a history does, and keeps its cache', async () => {
  const history = [];
  for (const text of ['My sister is moving to Norway next month', 'What is the capital of that country?', 'I will miss her a lot']) {
    const own = await chat(text, { session: 'mixed' });
    assert.equal(own.reply, await reply(text, { history }));
    if (history.length > 0) assert.ok(own.usage.cached_tokens > 30, JSON.stringify(own.usage));
    history.push(...turn(text, own.reply));
  }
  assert.match(history[3].content, /Oslo/);
});

test('a fact is given as often as it is asked for', async () => {
  const hours = 'We are open Monday to Friday from 8:00 to 17:00.';
  const system = `You answer for Alder Print. ${hours} A poster costs 6 euros. We do not print on fabric.`;
  const history = [...turn('Are you open on Monday?', hours), ...turn('And on Tuesday?', hours)];
  assert.equal(await reply('What about Thursday?', { system, history }), hours);
  assert.match(await reply('How much is a poster, and can you print on fabric?', { system }), /6 euros.*fabric/);
});

test('a list stays empty where the text has nothing for it', async () => {
  for (const items of [{ type: 'string' }, { type: 'string', 'x-quote': true }]) {
    const schema = objectOf({ people: { type: 'array', items } });
    assert.deepEqual((await chat('Hoovered, then defrosted the freezer.', { schema })).value, { people: [] });
    assert.deepEqual((await chat('Cleaned the oven and rang Beatrix.', { schema })).value, { people: ['Beatrix'] });
  }
  const schema = objectOf({ planets: { type: 'array', items: { type: 'string' } } });
  assert.ok((await chat('Name three planets.', { schema })).value.planets.length > 0);
});

test('a string that reaches its maxLength ends after a whole word, streamed or not', async () => {
  const text = 'The ophthalmologist in Ouagadougou prescribed unpronounceable antihistamines yesterday';
  const system = 'Copy the text exactly.';
  for (const quoted of [false, true]) {
    for (const maxLength of [12, 27, 33, 52]) {
      const schema = objectOf({ copy: { type: 'string', maxLength, ...(quoted && { 'x-quote': true }) } });
      const { value, reply: whole } = await chat(text, { system, schema });
      assert.ok(value.copy.length <= maxLength && ` ${text} `.includes(` ${value.copy} `), value.copy);
      if (quoted) continue;
      const body = { messages: [{ role: 'system', content: system }, { role: 'user', content: text }], stream: true };
      const format = { type: 'json_schema', json_schema: { name: 'copy', schema } };
      const events = await (await server.send('/v1/chat/completions', { ...body, response_format: format })).text();
      const pieces = [...events.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json).choices[0]?.delta.content ?? '');
      assert.equal(pieces.join(''), whole);
    }
  }
});
