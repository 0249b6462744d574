import type { Emochat, Emotion, Reply } from '../index.js';
import { ChatMemory } from './chat-memory.js';
import { Composer } from './composer.js';
import { element, part } from './dom.js';
import type { EngineLoader } from './engine-loader.js';
import type { Labeller } from './labeller.js';
import { explain, logProblem } from './problems.js';
import type { SiteAnswers } from './site-answers.js';
import { TurnView } from './turn-view.js';
import type { Words } from './words.js';

/** A reader this near the end of the log is following it, and is kept there. */
const FOLLOW_WITHIN_PX = 48;

export interface ChatHooks {
  system?(): string | undefined;
  /** Runs before the model replies. A text that it returns is shown in place of a reply. */
  screen?(engine: Emochat, text: string, turn: TurnView): Promise<string | undefined>;
  onEmotion?(emotion: Emotion): void;
  onReply?(reply: Reply): void;
}

interface ChatModel {
  loader: EngineLoader;
  labeller: Pick<Labeller, 'label'>;
}

/** With a site, only small talk goes to the model. */
interface Backend {
  words: Words;
  model?: ChatModel;
  site?: SiteAnswers;
}

/** A conversation: each message gets a label, then a streamed reply from one session. */
export class ChatBox {
  readonly composer = new Composer({
    send: (text) => this.send(text),
    stop: () => this.#running?.abort(),
    newChat: () => this.clear(),
    draft: (text) => this.#workAhead(text),
  });
  // The log itself is silent, or a screen reader would stutter through every streamed piece.
  readonly #log = part('div', 'log', { role: 'log', 'aria-live': 'off', tabindex: '0' });
  readonly #announcer = element('div', { class: 'emo-unseen', role: 'status' });
  readonly root = element('div', { class: 'emo-chat' }, this.#log, this.composer.root, this.#announcer);
  readonly #greeting: Node;
  readonly #hooks: ChatHooks;
  #source: Backend | undefined;
  #memory: ChatMemory | undefined;
  #running: AbortController | undefined;

  /** `greeting` fills the log while it is empty. */
  constructor(greeting: Node, hooks: ChatHooks) {
    this.#greeting = greeting;
    this.#hooks = hooks;
    this.#log.append(greeting);
  }

  /** Talks to `source` until `until` aborts. The log stays; the model's memory does not. */
  use(source: Backend, until: AbortSignal): void {
    this.#source = source;
    this.#log.setAttribute('aria-label', source.words.conversation);
    this.#setRunning(undefined);
    until.addEventListener('abort', () => this.#forget(), { once: true });
  }

  send(text: string): void {
    if (!this.#source || this.#running) return;
    const { words, site } = this.#source;
    const memory = this.#currentMemory();
    const running = new AbortController();
    const turn = new TurnView(text, words);
    this.#setRunning(running);
    this.#greeting.parentNode?.removeChild(this.#greeting);
    this.#log.append(turn.root);
    this.#log.scrollTop = this.#log.scrollHeight;

    void this.#answer(text, turn, this.#source, memory, running.signal)
      .catch((error: unknown) => {
        if (running.signal.aborted) {
          if (!site) memory.keepStopped(text, turn.reply);
          return this.#following(() => turn.finish(words.stopped));
        }
        logProblem(error);
        this.#following(() => turn.fail(explain(error, words)));
      })
      .finally(() => {
        if (this.#running !== running) return;
        this.#setRunning(undefined);
        this.#announcer.textContent = turn.summary;
      });
  }

  /** Writes a line between turns, unless there are none. */
  remark(text: string): void {
    if (this.#greeting.parentNode) return;
    this.#following(() => this.#log.append(element('p', { class: 'emo-remark' }, text)));
  }

  clear(): void {
    this.#forget();
    this.#log.replaceChildren(this.#greeting);
    this.#announcer.textContent = '';
  }

  async #answer(text: string, turn: TurnView, source: Backend, memory: ChatMemory, signal: AbortSignal): Promise<void> {
    const { model, site, words } = source;
    const following = (change: () => void): void => this.#following(change);
    if (site && (await site.respond(text, turn, words, following, signal)) === 'answered') return;
    if (!model) return following(() => turn.finish('', words.askAboutSite));
    const { loader } = model;
    turn.setNote(words.waitingForModel);
    await this.#label(text, turn, model, signal);
    const refusal = await loader.withEngine(async (engine) => this.#hooks.screen?.(engine, text, turn), signal);
    signal.throwIfAborted();
    if (refusal !== undefined) return this.#following(() => turn.finish(words.fixedReply, refusal));

    const onText = (piece: string): void => this.#following(() => turn.addText(piece));
    const chat = async (engine: Emochat): Promise<Reply> => {
      this.#following(() => turn.awaitReply(words.thinking));
      try {
        const session = await memory.sessionOn(engine);
        return await session.chat(text, { signal, onText, priority: 'interactive' });
      } catch (error) {
        if (engine !== loader.engine) turn.awaitReply(words.waitingForModel);
        throw error;
      }
    };
    const reply = await loader.withEngine(chat, signal, 'whole');
    const lengthNote = reply.finishReason === 'length' ? words.cutShort : '';
    this.#following(() => turn.finish(reply.source === 'fallback' ? words.fixedReply : lengthNote, reply.reply));
    this.#hooks.onReply?.(reply);
  }

  /** A message that gets no label still gets its reply. */
  async #label(text: string, turn: TurnView, { loader, labeller }: ChatModel, signal: AbortSignal): Promise<void> {
    try {
      const emotion = await loader.withEngine((engine) => labeller.label(engine, text, signal), signal);
      this.#following(() => turn.setEmotion(emotion));
      this.#hooks.onEmotion?.(emotion);
    } catch (error) {
      signal.throwIfAborted();
      logProblem(error);
      this.#following(() => turn.setUnlabelled());
    }
  }

  #workAhead(draft: string): void {
    const loader = this.#source?.site ? undefined : this.#source?.model?.loader;
    if (loader?.state.name !== 'ready' || !loader.engine) return;
    // Only a head start: whatever is wrong with the draft is reported when it is sent.
    this.#currentMemory()
      .sessionOn(loader.engine)
      .then((session) => session.prefill(draft))
      .catch(() => undefined);
  }

  #currentMemory(): ChatMemory {
    return (this.#memory ??= new ChatMemory(this.#hooks.system?.()));
  }

  #forget(): void {
    this.#running?.abort();
    this.#setRunning(undefined);
    this.#memory?.close();
    this.#memory = undefined;
  }

  #setRunning(running: AbortController | undefined): void {
    this.#running = running;
    if (this.#source) this.composer.show(this.#source.words, running !== undefined);
  }

  #following(change: () => void): void {
    const log = this.#log;
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < FOLLOW_WITHIN_PX;
    change();
    if (atEnd) log.scrollTop = log.scrollHeight;
  }
}
