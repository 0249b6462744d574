import type { Emochat, Emotion, Language, Reply, Risk } from '../index.js';
import { abortable } from '../page/abortable.js';
import type { SiteReply } from '../search/types.js';
import { ChatLog } from './chat-log.js';
import { ChatMemory } from './chat-memory.js';
import { Composer } from './composer.js';
import { element } from './dom.js';
import { isEmoOnly, STALLED_AFTER_MS, type EngineLoader } from './engine-loader.js';
import type { IndexLoader } from './index-loader.js';
import { LoadStatus } from './load-status.js';
import { explain, logProblem } from './problems.js';
import { safetyReply } from './risk-screen.js';
import type { SavedConversation } from './saved-conversation.js';
import { findNow, findOnceReady, siteReply, type Findings } from './site-answers.js';
import { TurnView, type TurnRecord } from './turn-view.js';
import { WORDS, type Words } from './words.js';

export interface ChatHooks {
  system?(): string | undefined;
  /** The site's own words for a person at risk. */
  safetyReply?(risk: Risk): string | undefined;
  /** Runs before the model replies. A text that it returns is shown in place of a reply. */
  screen?(engine: Emochat, text: string, turn: TurnView): Promise<string | undefined>;
  onEmotion?(emotion: Emotion): void;
  onReply?(reply: Reply): void;
  onSiteReply?(reply: SiteReply): void;
  onSmallTalk?(): void;
}

export interface ChatModel {
  loader: EngineLoader;
  /** May answer from another model while `loader` has no engine. */
  label: (text: string, signal: AbortSignal) => Promise<Emotion>;
}

/** What answers the messages. If there is a site's index, only small talk goes to the model, and only once that runs. */
interface Backend {
  language: Language;
  model?: ChatModel;
  site?: IndexLoader;
  /** Where the conversation is kept from page to page. */
  saved?: SavedConversation;
}

/** A conversation: each message gets a quote from a site, or a label and then a streamed reply from one session. */
export class ChatBox {
  readonly composer = new Composer({
    send: (text) => this.send(text),
    stop: () => this.#running?.abort(),
    newChat: () => this.clear(),
    draft: (text) => this.#prefill(text),
  });
  readonly root: HTMLElement;
  readonly #log: ChatLog;
  readonly #siteStatus = new LoadStatus(() => this.composer.field.focus());
  readonly #announcer = element('div', { class: 'emo-unseen', role: 'status' });
  readonly #hooks: ChatHooks;
  #source: Backend | undefined;
  #memory: ChatMemory | undefined;
  #turns: TurnView[] = [];
  #running: AbortController | undefined;
  /** The last turn. Even when it is over, it may wait for the search model to answer it again. */
  #latest: AbortController | undefined;
  /** The turn that has its label and waits for a model to reply. A new message takes its place. */
  #parked: AbortSignal | undefined;

  /** `greeting` fills the log while it is empty. */
  constructor(greeting: Node, hooks: ChatHooks) {
    this.#hooks = hooks;
    this.#log = new ChatLog(greeting);
    this.root = element('div', { class: 'emo-chat' }, this.#log.root, this.composer.root, this.#announcer);
  }

  /** Sends messages to `source` until `until` aborts. The log is then kept, but the model forgets the conversation. */
  use(source: Backend, until: AbortSignal): void {
    this.#source = source;
    this.#log.root.setAttribute('aria-label', WORDS[source.language].conversation);
    this.#setRunning(undefined);
    until.addEventListener('abort', () => this.#forget(), { once: true });
    this.#siteStatus.root.remove();
    if (source.site) this.#followSite(source.site, WORDS[source.language], until);
  }

  send(text: string): void {
    if (!this.#source || (this.#running && this.#running.signal !== this.#parked)) return;
    this.#latest?.abort();
    const { site, language } = this.#source;
    const words = WORDS[language];
    const memory = this.#currentMemory();
    const running = (this.#latest = new AbortController());
    const turn = new TurnView(text, words);
    this.#setRunning(running);
    this.#addTurn(turn);

    void this.#answer(text, turn, this.#source, memory, running.signal)
      .then((reply) => {
        memory.noteTurn(text, reply?.reply ?? turn.reply);
        if (reply) this.#showReply(reply, turn, words);
      })
      .catch((error: unknown) => {
        if (running.signal.aborted) {
          if (!site) memory.addToSession(text, turn.reply);
          return turn.finish(running.signal === this.#parked ? '' : words.stopped);
        }
        logProblem(error);
        turn.fail(explain(error, words));
        this.composer.restore(text);
      })
      .finally(() => {
        if (this.#running !== running) return;
        this.#setRunning(undefined);
        this.#conclude(turn);
      });
  }

  /** Adds a line of status to the log, unless the log is empty. */
  remark(text: string): void {
    if (!this.#log.isEmpty) this.#log.add(element('p', { class: 'emo-remark' }, text));
  }

  clear(): void {
    this.#empty();
    const site = this.#source?.site;
    if (site?.consent === 'postponed') site.setConsent(undefined);
    this.#save();
  }

  /** Replaces the conversation with the saved one, or with an empty one if none is saved. */
  restore(): void {
    this.#empty();
    if (!this.#source?.saved) return;
    const { turns, consent } = this.#source.saved.read();
    const memory = this.#currentMemory();
    for (const record of turns) {
      this.#addTurn(TurnView.from(record, WORDS[this.#source.language]));
      memory.noteTurn(record.text, record.reply);
      if (!record.site && record.reply) memory.addToSession(record.text, record.reply);
    }
    this.#source.site?.setConsent(consent);
  }

  #empty(): void {
    this.#forget();
    this.#turns = [];
    this.#log.clear();
    this.#announcer.textContent = '';
  }

  #addTurn(turn: TurnView): void {
    this.#turns.push(turn);
    this.#log.add(turn.root);
    this.#log.showNewest();
  }

  #records(): TurnRecord[] {
    return this.#turns.flatMap(({ record }) => record ?? []);
  }

  #save(): void {
    this.#source?.saved?.write({ turns: this.#records(), consent: this.#source.site?.consent });
  }

  #conclude(turn: TurnView): void {
    this.#announcer.textContent = turn.summary;
    this.#save();
  }

  #followSite(site: IndexLoader, words: Words, until: AbortSignal): void {
    const { root } = this.#siteStatus;
    let { consent } = site;
    this.#siteStatus.followIndex(site, words, until);
    site.watch(() => {
      if (root.hidden) root.remove();
      else if (!root.parentNode) this.#log.root.after(root);
      if (consent !== site.consent) this.#save();
      ({ consent } = site);
    }, until);
  }

  /** Returns the reply, or nothing if the turn already shows a quote or a refusal. */
  async #answer(text: string, turn: TurnView, source: Backend, memory: ChatMemory, signal: AbortSignal): Promise<Reply | void> {
    const { model, site } = source;
    const words = WORDS[source.language];
    const slowTimer = site && this.#noteSearching(turn, words);
    try {
      const fixed = await this.#screenOnPage(text, source, memory, signal);
      if (fixed) {
        memory.addToSession(text, fixed.reply);
        return fixed;
      }
      if (site && (await this.#answerFromSite(text, turn, site, source, signal))) return;
    } finally {
      clearTimeout(slowTimer);
    }
    if (model) return this.#answerFromModel(text, turn, model, words, memory, signal);
  }

  #noteSearching(turn: TurnView, words: Words): ReturnType<typeof setTimeout> {
    turn.setNote(words.searching);
    return setTimeout(() => {
      turn.setNote(words.siteIsSlow);
      this.#announcer.textContent = words.siteIsSlow;
    }, STALLED_AFTER_MS);
  }

  /** Returns false if the message is small talk and a chat model is there to answer it. */
  async #answerFromSite(text: string, turn: TurnView, site: IndexLoader, source: Backend, signal: AbortSignal): Promise<boolean> {
    const words = WORDS[source.language];
    const begun = performance.now();
    const context = { after: this.#records().findLast((each) => each.site?.answer)?.site?.answer, page: location.href };
    const show = (found: Findings, isNews: boolean): void => {
      const reply = siteReply(text, found, words, begun);
      turn.finishFromSite(found.byKeywords ? words.byKeywordsAlone : '', reply);
      if (isNews) this.#hooks.onSiteReply?.(structuredClone(reply));
    };

    const first = await findNow(site, text, context, signal);
    if (first.isSmallTalk) {
      this.#hooks.onSmallTalk?.();
      if (source.model?.loader.state.name === 'ready') return false;
    }
    show(first, true);
    if (first.byKeywords) {
      findOnceReady(site, text, context, signal).then(
        (better) => {
          show(better, better.answer?.quote !== first.answer?.quote || better.answer?.url !== first.answer?.url);
          this.#conclude(turn);
        },
        (error: unknown) => signal.aborted || logProblem(error),
      );
    }
    return true;
  }

  async #answerFromModel(
    text: string,
    turn: TurnView,
    model: ChatModel,
    words: Words,
    memory: ChatMemory,
    signal: AbortSignal,
  ): Promise<Reply | void> {
    const { loader } = model;
    turn.setNote(words.waitingForModel);
    await this.#label(text, turn, model, signal);
    if (!loader.engine) await this.#park(turn, loader, words, signal);
    const refusal = await loader.withEngine(async (engine) => this.#hooks.screen?.(engine, text, turn), signal);
    signal.throwIfAborted();
    if (refusal !== undefined) return turn.finish(words.fixedReply, refusal);

    const onText = (piece: string): void => turn.addText(piece);
    const chat = async (engine: Emochat): Promise<Reply> => {
      turn.awaitReply(words.thinking);
      try {
        const session = await memory.sessionOn(engine);
        return await session.chat(text, { signal, onText, priority: 'interactive' });
      } catch (error) {
        if (engine !== loader.engine) turn.awaitReply(words.waitingForModel);
        throw error;
      }
    };
    return loader.withEngine(chat, signal, 'whole');
  }

  /**
   * Checks for a risk on the page itself, since a person at risk must not wait for a model or get a quote from the
   * site.
   */
  async #screenOnPage(text: string, source: Backend, memory: ChatMemory, signal: AbortSignal): Promise<Reply | undefined> {
    const loader = source.site ? undefined : source.model?.loader;
    const screen = (): Promise<Reply | undefined> => abortable(safetyReply(text, memory.recent, source.language), signal);
    if (!loader) return screen();
    // An engine that can chat screens the message itself, so once it is ready the page's detector is not awaited.
    const onceReady = loader.withEngine(async (engine) => (isEmoOnly(engine) ? screen() : undefined), signal, 'whole');
    return loader.state.name === 'ready' ? onceReady : Promise.race([onceReady, screen().catch(() => undefined)]);
  }

  #showReply(given: Reply, turn: TurnView, words: Words): void {
    const own = given.risk && this.#hooks.safetyReply?.(given.risk);
    const reply = own ? { ...given, reply: own } : given;
    const lengthNote = reply.finishReason === 'length' ? words.cutShort : '';
    if (reply.risk) turn.setAtRisk();
    turn.finish(reply.source === 'model' ? lengthNote : words.fixedReply, reply.reply);
    this.#hooks.onReply?.(reply);
  }

  /** A message that gets no label still gets its reply. */
  async #label(text: string, turn: TurnView, { label }: ChatModel, signal: AbortSignal): Promise<void> {
    try {
      const emotion = await label(text, signal);
      turn.setEmotion(emotion);
      this.#hooks.onEmotion?.(emotion);
    } catch (error) {
      signal.throwIfAborted();
      logProblem(error);
      turn.setUnlabelled();
    }
  }

  /** Waits for an engine with the composer free, as the visitor may want more labels and no download. */
  async #park(turn: TurnView, loader: EngineLoader, words: Words, signal: AbortSignal): Promise<void> {
    this.#parked = signal;
    this.composer.show(words, false);
    turn.setNote(words.replyWaits);
    this.#announcer.textContent = turn.summary;
    await loader.withEngine(() => Promise.resolve(), signal);
    signal.throwIfAborted();
    this.#parked = undefined;
    this.composer.show(words, true);
    turn.setNote(words.waitingForModel);
  }

  #prefill(draft: string): void {
    const loader = this.#source?.site ? undefined : this.#source?.model?.loader;
    if (loader?.state.name !== 'ready' || !loader.engine) return;
    // Errors are ignored here, because any problem with the draft is reported when it is sent.
    this.#currentMemory()
      .sessionOn(loader.engine)
      .then((session) => session.prefill(draft))
      .catch(() => undefined);
  }

  #currentMemory(): ChatMemory {
    return (this.#memory ??= new ChatMemory(this.#hooks.system?.()));
  }

  #forget(): void {
    this.#latest?.abort();
    this.#setRunning(undefined);
    this.#memory?.close();
    this.#memory = undefined;
  }

  #setRunning(running: AbortController | undefined): void {
    this.#running = running;
    if (this.#source) this.composer.show(WORDS[this.#source.language], running !== undefined);
  }
}
