// Clients that play scripts against a target, and the tally of how their calls ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { lasting } from '../cases.mjs';
import { MARKS } from './scripts.mjs';

/** A call that takes this long counts as one that never settled. */
const PATIENCE_MS = 15 * 60_000;

export class Clients {
  calls = 0;
  cut = 0;
  refused = 0;
  folded = 0;
  problems = [];
  /** The time of each answered call since this was last emptied. */
  latencies = [];
  #lastLatency = 1;
  #sessions = 0;

  constructor(target, random) {
    this.target = target;
    this.random = random;
  }

  /** Resolves to the script's answers as one string. A `flaky` client is cut off in each call, and resumes. */
  async play(script, flaky = false) {
    const answers = script.kind === 'session' ? await this.#converse(script, flaky) : [await this.#ask(script, flaky)];
    const text = JSON.stringify(answers.map((answer) => answer.reply ?? lasting(answer)));
    this.#checkMarks(script, text);
    return text;
  }

  async #ask({ kind, texts: [text], options }, flaky) {
    const request = { kind, text, options };
    return (flaky && (await this.#call(request, true))) || this.#call(request);
  }

  async #converse(script, flaky) {
    const open = async (from) => {
      const id = `soak-${this.#sessions++}`;
      await this.target.openSession(id, from);
      return id;
    };
    let session = await open();
    for (const text of script.texts) {
      const turn = (cut) => this.#call({ kind: 'chat', text, options: script.options, session }, cut);
      if (await turn(flaky)) continue;
      // The client cannot know whether its turn got through, so it goes on from a copy that tells.
      const saved = await this.target.exportSession(session);
      await this.target.closeSession(session);
      session = await open(saved);
      if (!saved.includes(text)) await turn(false);
    }
    const saved = await this.target.exportSession(session);
    await this.target.closeSession(session);
    this.#checkMarks(script, saved);
    const { messages, view } = JSON.parse(saved);
    if (view.folded > 0) this.folded++;
    return [...messages, view];
  }

  /** Resolves to the result, or to undefined if the call was cut off. */
  async #call(request, cut = false) {
    for (const begun = performance.now(); performance.now() - begun < PATIENCE_MS; await sleep(20 + 200 * this.random())) {
      const start = performance.now();
      const limitMs = Math.floor(cut ? this.random() * this.#lastLatency : PATIENCE_MS);
      const result = await this.target.call({ ...request, limitMs });
      this.calls++;
      if (result.timedOut && !cut) break;
      if (result.timedOut) return void this.cut++;
      if (result.error?.code === 'queue_full') {
        this.refused++;
        continue;
      }
      const isFromModel = [result].flat().every(({ error, source = 'model' }) => !error && source === 'model');
      if (!isFromModel) this.problems.push(`"${request.text}" got ${JSON.stringify(result)}`);
      this.latencies.push((this.#lastLatency = performance.now() - start));
      return result;
    }
    throw new Error(`"${request.text}" had no answer after ${PATIENCE_MS / 60_000} minutes.`);
  }

  #checkMarks({ mark }, text) {
    const foreign = text.match(MARKS)?.find((found) => found !== mark);
    if (foreign) this.problems.push(`${mark} saw ${foreign}: ${text}`);
  }
}
