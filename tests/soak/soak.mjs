// Holds the native server and the browser engine under load, on loopback.
//
//   node tests/soak/soak.mjs [--minutes N] [--seed N] [--model NAME|FOLDER] [--target browser|server|both]
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { MODELS } from '../browser/support/server.mjs';
import { Clients } from './clients.mjs';
import { makeChatScript, makeEncoderScript, seededRandom } from './scripts.mjs';
import { TARGETS } from './targets.mjs';

const CLIENTS = 100;
const FLAKY_SHARE = 0.2;
const BURST = 3;
/** Above the usual load and below the burst, so that the burst meets refusals. */
const MAX_QUEUE = 2 * CLIENTS;
/** How many of the steady run's one-off scripts are played again alone afterwards. */
const REPLAYS = 30;
/** Clients gather in the long conversations, whose caches grow. By this many scripts, as many leave them as enter. */
const SETTLING_SCRIPTS = 20 * CLIENTS;
const MEMORY_SAMPLES = 12;
const MEMORY_SLACK_BYTES = 16e6;
const LATENCY_SLACK = 1.5;
/** A shorter run is a test on a shared machine, where times prove nothing. */
const TIMED_FROM_MINUTES = 5;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

async function soak(target, { minutes, seed, isEncoder }) {
  const makeScript = isEncoder ? makeEncoderScript : makeChatScript;
  const random = seededRandom(seed);
  const clients = new Clients(target, random);
  const { problems } = clients;
  const scripts = Array.from({ length: CLIENTS }, (_, number) => makeScript(number, random));
  const isFlaky = (client) => client % CLIENTS < CLIENTS * FLAKY_SHARE;

  // The right answer to a script is the one that it gets alone.
  const right = new Map();
  for (const script of scripts) right.set(script, await clients.play(script));
  if (new Set(right.values()).size < 0.8 * CLIENTS) problems.push('The answers are too alike to show a mix-up.');
  const compare = (script, got, expected) => got === expected || problems.push(`${script.mark} got ${got}, not ${expected}`);
  const playKnown = async (client, script) => compare(script, await clients.play(script, isFlaky(client)), right.get(script));

  /** Runs all clients at once, and resolves to their median latency. */
  async function phase(name, count, work = (client) => playKnown(client, scripts[client % CLIENTS])) {
    clients.latencies = [];
    await Promise.all(Array.from({ length: count }, (_, client) => work(client)));
    const [latency, memory] = [median(clients.latencies), megabytes(await target.memory())];
    console.log(`  ${name}: ${count} clients, ${clients.latencies.length} answers, median ${latency.toFixed(0)} ms, ${memory} MB`);
    return latency;
  }
  await phase('warm-up', CLIENTS);
  const before = await phase('before the burst', CLIENTS);
  await phase('burst', BURST * CLIENTS);
  const after = await phase('after the burst', CLIENTS);

  const oneOffs = [];
  let [made, played] = [0, 0];
  const memory = [];
  const watchMemory = async () => {
    while (played < (isEncoder ? CLIENTS : SETTLING_SCRIPTS)) await sleep(100, undefined, { ref: false });
    while (memory.length < MEMORY_SAMPLES) memory.push(await sleep((minutes * 60_000) / MEMORY_SAMPLES).then(target.memory));
  };
  const keepGoing = async (client) => {
    do {
      if (random() < 0.75) await playKnown(client, scripts[Math.floor(random() * CLIENTS)]);
      else {
        // Texts never seen before, which a leaking cache would keep. A random few are checked.
        const script = makeScript(CLIENTS + made, random);
        const place = made++ < REPLAYS ? made - 1 : Math.floor(random() * made);
        const got = await clients.play(script, isFlaky(client));
        if (place < REPLAYS) oneOffs[place] = { script, got };
      }
      played++;
    } while (memory.length < MEMORY_SAMPLES);
  };
  await Promise.all([phase(`steady for ${minutes} minutes`, CLIENTS, keepGoing), watchMemory()]);
  for (const { script, got } of oneOffs) compare(script, got, await clients.play(script));

  const [early, late] = [memory.slice(0, MEMORY_SAMPLES / 3), memory.slice(-MEMORY_SAMPLES / 3)].map((third) => Math.max(...third));
  console.log(`  ${clients.calls} calls: ${clients.cut} cut off and resumed, ${clients.refused} refused as queue_full and repeated`);
  if (!isEncoder) console.log(`  ${clients.folded} sessions went past a fold`);
  console.log(`  memory in the steady run, MB: ${memory.map(megabytes).join(' ')}`);
  console.log(`  latency after the burst: ${(after / before).toFixed(2)} times that before it`);
  if (clients.cut === 0) problems.push('No call was cut off, so resuming was not tried.');
  if (!isEncoder && clients.folded === 0) problems.push('No session was folded.');
  if (!(late <= early + MEMORY_SLACK_BYTES)) problems.push(`Memory grew from ${megabytes(early)} to ${megabytes(late)} MB.`);
  if (minutes >= TIMED_FROM_MINUTES && after > LATENCY_SLACK * before) problems.push('Latency stayed high after the burst.');
  return problems;
}

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: { minutes: option('1'), seed: option('1'), model: option('smollm2-135m'), target: option('both') },
});
const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
const names = values.target === 'both' ? Object.keys(TARGETS) : [values.target];
if (!(minutes >= 0 && minutes <= 24 * 60) || !Number.isInteger(seed) || !names.every((name) => Object.hasOwn(TARGETS, name))) {
  console.error('--minutes is from 0 to 1440, --seed is a whole number, and --target is browser, server or both.');
  process.exit(2);
}

const folder = values.model.includes('/') ? resolve(values.model) : resolve(MODELS, values.model);
const isEncoder = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8')).kind === 'encoder';

for (const name of names) {
  console.log(`${name}, ${values.model}, seed ${seed}`);
  const target = await TARGETS[name](folder, MAX_QUEUE);
  const problems = await soak(target, { minutes, seed, isEncoder }).finally(target.close);
  for (const problem of problems.slice(0, 20)) console.error(`  FAILED: ${problem}`);
  console.log(problems.length === 0 ? '  passed' : `  ${problems.length} problems`);
  if (problems.length > 0) process.exitCode = 1;
}
