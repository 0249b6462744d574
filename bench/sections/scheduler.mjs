// Several requests on one engine.
import { startInBrowser } from '../browser.mjs';
import { timeLabel, using } from '../calls.mjs';
import { emochat, MODEL } from '../engines.mjs';
import { SMOLLM2 } from '../models.mjs';
import { figure, printTable, summary, threadCount, times } from '../report.mjs';
import { median, quantile, takeTurns } from '../sampling.mjs';
import { review, storyRequest } from '../workload.mjs';

/**
 * @typedef {import('../engines.mjs').Running} Running
 * @typedef {import('../main.mjs').Plan} Plan
 */

const CHATS_AT_ONCE = 4;

/** @type {<Item>(length: number, make: (index: number) => Item) => Item[]} */
const list = (length, make) => Array.from({ length }, (_, index) => make(index));
/** @param {number} count */
const reviews = (count) => list(count, (index) => review(index).text);

/** @type {(engine: Running, plan: Plan) => Promise<string[][]>} */
async function measureInterruptions(engine, { sizes, allow }) {
  const { most } = allow(9, Infinity);
  const texts = reviews(most);
  const prompt = storyRequest(SMOLLM2, 24, 0);
  /** @type {(name: string, work: object) => Promise<any>} */
  const play = (name, work) => engine.call('play', { name, ...work });

  const [switches] = await takeTurns([engine], allow(15, Infinity), (_, round) => {
    return play('switchTask', { prompt: 'Hello', text: review(round).text });
  });
  const idle = switches.map(({ afterEmo }) => afterEmo);
  const inReply = await play('interrupt', { prompt, texts });
  const longText = storyRequest(SMOLLM2, sizes.interruptedPrefill, 1);
  const inPrefill = await play('interrupt', { prompt: longText, texts, whilePrefilling: true });

  /** @type {(label: string, samples: number[]) => string[]} */
  const row = (label, samples) => [`${label}, ms`, summary(samples), `${times(median(samples) / median(idle))} idle`];
  const afterChat = switches.map((each) => each.afterChat);
  const switchCost = median(switches.map((each) => each.afterChat / each.afterEmo));
  return [
    ['emo when idle, ms', summary(idle), ''],
    row('emo during a long reply', inReply),
    row(`emo during a prefill of ${figure(sizes.interruptedPrefill)} tokens`, inPrefill),
    ['emo straight after a chat, ms', summary(afterChat), `${times(switchCost)} the same text after an emo`],
  ];
}

/** @type {(engine: Running, plan: Plan) => Promise<string[][]>} */
async function measureBatching(engine, { sizes, allow }) {
  const [one, several] = await takeTurns([1, CHATS_AT_ONCE], allow(3, 12), (count) => {
    const prompts = list(count, (index) => storyRequest(SMOLLM2, 16, index));
    return engine.call('play', { name: 'chatsAtOnce', prompts, maxTokens: 4 * sizes.replyTokens });
  });
  return [
    ['1 chat, tok/s', summary(one), ''],
    [`${CHATS_AT_ONCE} chats at once, tok/s`, summary(several), `${times(median(several) / median(one))} one chat`],
  ];
}

/** @type {(engines: Running[], plan: Plan, threads: number) => Promise<void>} */
async function compareOrders(engines, { sizes, allow }, threads) {
  const maxTokens = 2 * sizes.replyTokens;
  const documentTokens = sizes.longPrefill / 2;
  const kinds = [
    {
      kind: `background chat on ${documentTokens} tokens`,
      count: 2,
      task: 'chat',
      texts: [storyRequest(SMOLLM2, documentTokens, 0)],
      options: { priority: 'background', maxTokens, temperature: 0 },
    },
    {
      kind: 'short chat',
      count: 2,
      task: 'chat',
      texts: [storyRequest(SMOLLM2, 24, 1), storyRequest(SMOLLM2, 24, 2)],
      options: { maxTokens, temperature: 0 },
    },
    { kind: 'emo', count: 2, task: 'emo', texts: reviews(4), options: {} },
    { kind: 'interactive emo', count: 2, task: 'emo', texts: reviews(4), options: { priority: 'interactive' } },
  ];
  const clients = kinds.flatMap((each) => list(each.count, () => each));
  const loads = await takeTurns(engines, allow(2, 15), (engine) => engine.call('play', { name: 'mixedLoad', clients }));

  const rows = kinds.map(({ kind }) => [
    `${kind}: median / p95, ms`,
    ...loads.map((runs) => {
      const samples = runs.flatMap(({ times }) => times.filter((_, index) => clients[index].kind === kind).flat());
      return `${figure(median(samples))} / ${figure(quantile(samples, 0.95))} (${samples.length})`;
    }),
  ]);
  rows.push(['the whole load, ms', ...loads.map((runs) => summary(runs.map(({ totalMs }) => totalMs)))]);
  printTable(
    `A mixed load from ${clients.length} clients, ${threadCount(threads)}`,
    ['', ...engines.map(({ name }) => name)],
    rows,
  );
}

/** @param {Plan} plan */
export async function run(plan) {
  const threads = Math.max(...plan.threads);
  const orders = [emochat('weighted order', MODEL), emochat('first-come order', MODEL, { order: 'first_come' })];
  await using(
    orders.map((engine) => () => startInBrowser(engine, { threads })),
    async (engines) => {
      for (const engine of engines) {
        await engine.call('play', { name: 'chatsAtOnce', prompts: ['Hello', 'Good morning'], maxTokens: 4 });
        await timeLabel(engine, review(0));
      }
      const rows = [...(await measureInterruptions(engines[0], plan)), ...(await measureBatching(engines[0], plan))];
      printTable(`Scheduler, ${threadCount(threads)}`, ['', 'measured', 'ratio'], rows);
      await compareOrders(engines, plan, threads);
    },
  );
}
