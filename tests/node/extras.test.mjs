// emochat/search and emochat/transformers under Node.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { EmochatError } from 'emochat';
import { loadEmbedder, openIndex } from 'emochat/search';
import { env, pipeline, TextStreamer } from 'emochat/transformers';
import { command, indexedShop } from '../browser/search-support.mjs';
import { MODELS } from '../browser/support/server.mjs';

const { index } = await indexedShop({ after });
Object.assign(env, { model: join(MODELS, 'smollm2-135m'), embedder: index });

async function opened(t, ...words) {
  const run = await pipeline(...words);
  t.after(run.dispose);
  return run;
}

test("an index at a path gives the command's results from the first question on", async (t) => {
  const site = await openIndex(index);
  t.after(site.dispose);
  assert.deepEqual(await site.search('is my puppy allowed', { limit: 2 }), await command('search', 'is my puppy allowed', '--index', index, '--limit', '2'));
  assert.deepEqual(await site.answer('Do you take PayPal?'), await command('answer', 'Do you take PayPal?', '--index', index));
  await assert.rejects(openIndex(join(index, 'missing')), EmochatError);
});

test('sentiment-analysis has the shapes and the labels of transformers.js', async (t) => {
  const classify = await opened(t, 'sentiment-analysis', 'Xenova/distilbert-base-uncased-finetuned-sst-2-english');
  assert.deepEqual((await classify(['I love it', 'It broke at once'])).map(({ label }) => label), ['POSITIVE', 'NEGATIVE']);
  const [first, second] = await classify('I love it', { top_k: null });
  assert.deepEqual([first.label, second.label, Math.round(1e6 * (first.score + second.score))], ['POSITIVE', 'NEGATIVE', 1e6]);
});

test('zero-shot-classification ranks the labels', async (t) => {
  const classify = await opened(t, 'zero-shot-classification');
  const { sequence, labels, scores } = await classify('The striker scored a goal', ['cooking', 'sports']);
  assert.deepEqual([sequence, labels, scores[0] > scores[1]], ['The striker scored a goal', ['sports', 'cooking'], true]);
  await assert.rejects(classify('a', ['b', 'c'], { multi_label: true }), /multi_label/);
  const [about, notAbout] = await classify(['The striker scored a goal', 'Boil the rice for ten minutes'], 'sports');
  assert.deepEqual([about.labels, notAbout.labels, about.scores[0] > notAbout.scores[0]], [['sports'], ['sports'], true]);
});

test('text-generation adds a message, and streams it', async (t) => {
  const generate = await opened(t, 'text-generation');
  const pieces = [];
  const streamer = new TextStreamer(generate.tokenizer, { skip_prompt: true, callback_function: (piece) => pieces.push(piece) });
  const messages = [{ role: 'user', content: 'What is the capital of France?' }];
  const [{ generated_text: talk }] = await generate(messages, { max_new_tokens: 10, streamer });
  assert.deepEqual(talk, [...messages, { role: 'assistant', content: pieces.join('') }]);
  assert.match(pieces.join(''), /Paris/);

  const seen = [];
  const counting = new TextStreamer(generate.tokenizer, { callback_function: (piece) => seen.push(piece), token_callback_function: () => seen.push(0) });
  await generate(messages, { max_new_tokens: 10, streamer: counting });
  assert.deepEqual(seen, [`${messages[0].content}\n`, ...pieces].flatMap((piece) => [0, piece]));
});

test("feature-extraction gives the embedder's vectors, and other tasks are refused by name", async (t) => {
  const extract = await opened(t, 'feature-extraction', 'Xenova/all-MiniLM-L6-v2');
  const embedder = await loadEmbedder({ model: index });
  t.after(embedder.dispose);
  const tensor = await extract(['a', 'b'], { pooling: 'mean', normalize: true });
  assert.deepEqual([tensor.dims, tensor.tolist()[1]], [[2, 384], [...(await embedder.embed(['b']))[0]]]);
  assert.deepEqual([tensor[1].dims, tensor[-1].tolist(), [...tensor].map((row) => [...row.data])], [[384], tensor.tolist()[1], tensor.tolist()]);
  assert.equal(tensor[1][2].item(), tensor.data[386]);
  assert.throws(() => tensor[2], RangeError);
  await assert.rejects(pipeline('image-classification'), { code: 'invalid_option', message: /image-classification/ });
});
