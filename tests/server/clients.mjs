// What each client is asked to do, the same under Node and in a page.
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { ChatOpenAI, OpenAIEmbeddings } from '@langchain/openai';
import { embedMany, generateText, Output, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { zodResponseFormat, zodTextFormat } from 'openai/helpers/zod';
import { z } from 'zod';

const CAPITAL = 'What is the capital of France?';
const WEATHER = 'What is the weather in Oslo?';
const PERSON = 'Mira is 34 years old.';
const CITY = z.object({ city: z.string() });
const AGE = z.object({ name: z.string(), age: z.number().int() });
const TOOL = { name: 'get_weather', description: 'Get the current weather in a city' };
const FORECAST = '17 degrees and sunny';

async function collect(stream, pick) {
  const pieces = [];
  for await (const chunk of stream) pieces.push(pick(chunk));
  return pieces.filter(Boolean);
}

/** Each gives a stream's pieces, a tool's arguments, the reply after its result, and an object. */
export const CLIENTS = {
  async openai({ fetch, baseURL }) {
    const { completions } = new OpenAI({ fetch, baseURL, apiKey: 'unused', dangerouslyAllowBrowser: true }).chat;
    const asking = (content) => ({ model: 'any', messages: [{ role: 'user', content }] });
    const pieces = await collect(await completions.create({ ...asking(CAPITAL), stream: true }), (chunk) => chunk.choices[0]?.delta.content);
    let called;
    const run = (input) => ((called = input), FORECAST);
    const tools = [{ type: 'function', function: { ...TOOL, parameters: z.toJSONSchema(CITY), parse: JSON.parse, function: run } }];
    const told = await completions.runTools({ ...asking(WEATHER), tools, stream: true }).finalContent();
    const parsed = await completions.parse({ ...asking(PERSON), response_format: zodResponseFormat(AGE, 'person') });
    return { pieces, called, told, value: parsed.choices[0].message.parsed };
  },

  async langchain({ fetch, baseURL }) {
    const model = new ChatOpenAI({ model: 'any', apiKey: 'unused', configuration: { fetch, baseURL } });
    const pieces = await collect(await model.stream(CAPITAL), (chunk) => chunk.content);
    const withTool = model.bindTools([{ ...TOOL, schema: CITY }]);
    const asked = await withTool.invoke(WEATHER);
    const [{ id, args: called }] = asked.tool_calls;
    const result = { role: 'tool', tool_call_id: id, content: FORECAST };
    const told = (await withTool.invoke([{ role: 'user', content: WEATHER }, asked, result])).content;
    return { pieces, called, told, value: await model.withStructuredOutput(AGE).invoke(PERSON) };
  },

  async "openai's responses"({ fetch, baseURL }) {
    const { responses } = new OpenAI({ fetch, baseURL, apiKey: 'unused', dangerouslyAllowBrowser: true });
    const pieces = await collect(responses.stream({ model: 'any', input: CAPITAL }), (event) => event.delta);
    const tools = [{ type: 'function', ...TOOL, parameters: z.toJSONSchema(CITY) }];
    const input = [{ role: 'user', content: WEATHER }];
    const { output } = await responses.stream({ model: 'any', input, tools }).finalResponse();
    input.push(...output, { type: 'function_call_output', call_id: output[0].call_id, output: FORECAST });
    const told = (await responses.create({ model: 'any', input, tools })).output_text;
    const parsed = await responses.parse({ model: 'any', input: PERSON, text: { format: zodTextFormat(AGE, 'person') } });
    return { pieces, called: JSON.parse(output[0].arguments), told, value: parsed.output_parsed };
  },

  vercel: ({ fetch, baseURL }) => askVercel(createOpenAI({ fetch, baseURL, apiKey: 'unused' })('any')),

  "vercel's compatible provider": ({ fetch, baseURL = 'https://example.com/v1' }) =>
    askVercel(createOpenAICompatible({ name: 'emochat', fetch, baseURL, supportsStructuredOutputs: true })('any')),
};

async function askVercel(model) {
  const pieces = await collect(streamText({ model, prompt: CAPITAL }).textStream, String);
  let called;
  const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema: CITY, execute: (input) => ((called = input), FORECAST) }) };
  const told = await streamText({ model, prompt: WEATHER, tools, stopWhen: stepCountIs(2) }).text;
  const { output } = await generateText({ model, prompt: PERSON, output: Output.object({ schema: AGE }) });
  return { pieces, called, told, value: output };
}

/** Whether each client's vectors put a puppy nearer to a dog than to an invoice. */
export async function embeddingsMakeSense({ fetch, baseURL }) {
  const texts = ['a puppy', 'a small dog', 'an invoice'];
  const settings = { fetch, baseURL, apiKey: 'unused' };
  const openai = await new OpenAI({ ...settings, dangerouslyAllowBrowser: true }).embeddings.create({ model: 'any', input: texts });
  const langchain = await new OpenAIEmbeddings({ apiKey: 'unused', configuration: { fetch, baseURL } }).embedDocuments(texts);
  const vercel = await embedMany({ model: createOpenAI(settings).embedding('any'), values: texts });
  const cosine = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
  const all = [openai.data.map(({ embedding }) => embedding), langchain, vercel.embeddings];
  return all.map(([puppy, dog, invoice]) => cosine(puppy, dog) > cosine(puppy, invoice) + 0.3);
}

/** @returns {object} What must equal EXPECTED. */
export function gist({ pieces, called, told, value }) {
  return { streamed: pieces.length > 1 && /Paris/.test(pieces.join('')), called, usedResult: /17/.test(told), value };
}

export const EXPECTED = { streamed: true, called: { city: 'Oslo' }, usedResult: true, value: { name: 'Mira', age: 34 } };
