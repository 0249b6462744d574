import { element } from '../src/elements/dom.js';
import { formatBytes } from '../src/elements/words.js';
import type { Emochat, Emotion, Reply } from '../src/index.js';
import { MINI_URL, OTHER_MODEL_LINK, USES_LARGE } from './models.js';
import { find, type Setting } from './page.js';
import { STORAGE_WORDS } from './storage-words.js';
import { StoredModels } from './stored-models.js';

const UNKNOWN = '–';

/** The panel of speed, threads and memory. Speeds are those of the latest message. */
export class DeviceView {
  readonly #stored = new StoredModels(() => this.#show());
  readonly #memoryBytes = new WeakMap<Emochat, number>();
  #setting: Setting | undefined;
  #emotion: Emotion | undefined;
  #reply: Reply | undefined;
  #shellKept: boolean | undefined;

  constructor(shellKept: Promise<boolean>) {
    void shellKept.then((kept) => {
      this.#shellKept = kept;
      this.#show();
    });
  }

  use(setting: Setting): void {
    this.#setting = setting;
    this.#stored.use(setting);
    if (OTHER_MODEL_LINK) {
      const { useLarge, useSmall } = STORAGE_WORDS[setting.language];
      find('other-model', HTMLElement).replaceChildren(element('a', { href: OTHER_MODEL_LINK }, USES_LARGE ? useSmall : useLarge));
    }
    for (const loader of setting.models.all) {
      loader.watch(() => {
        if (loader.state.name === 'ready') this.measure();
        this.#show();
      }, setting.until);
    }
  }

  noteEmotion(emotion: Emotion): void {
    this.#emotion = emotion;
    this.#show();
  }

  noteReply(reply: Reply): void {
    this.#reply = reply;
    this.#show();
    this.measure();
  }

  /** Reads the memory in use again. */
  measure(): void {
    for (const engine of this.#engines()) {
      engine.metrics().then(
        (metrics) => {
          this.#memoryBytes.set(engine, metrics.memoryBytes);
          this.#show();
        },
        () => undefined,
      );
    }
  }

  #engines(): Emochat[] {
    return this.#setting?.models.all.flatMap(({ engine }) => engine ?? []) ?? [];
  }

  #show(): void {
    if (!this.#setting) return;
    const { words } = this.#setting;
    find('speeds', HTMLElement).replaceChildren(
      entry(words.labelTime, this.#emotion?.latencyMs.toFixed(0), 'ms'),
      entry(words.firstToken, this.#reply?.firstTokenMs.toFixed(0), 'ms'),
      entry(words.replySpeed, this.#reply && tokensPerSecond(this.#reply)?.toFixed(1), words.tokensPerSecond),
    );

    const engines = this.#engines();
    const info = engines[0]?.info;
    const total = (bytesOf: (engine: Emochat) => number): string =>
      formatBytes(engines.reduce((sum, engine) => sum + bytesOf(engine), 0));
    const isMeasured = info && engines.every((engine) => this.#memoryBytes.has(engine));
    const memory = isMeasured ? total((engine) => this.#memoryBytes.get(engine) ?? 0) : undefined;
    find('facts', HTMLElement).replaceChildren(
      entry(words.model, info && engines.map((engine) => engine.info.model).join(', ')),
      entry(words.threads, info?.threads.toString(), crossOriginIsolated ? undefined : words.notIsolated),
      entry(words.instructions, info && words.simd[info.simd]),
      entry(words.memory, memory, words.ofWhichWeights(total((engine) => engine.info.weightBytes))),
      entry(words.offline, ...this.#worksOffline(this.#setting)),
    );
  }

  #worksOffline({ language, words, models }: Setting): [answer: string, why?: string] {
    if (this.#shellKept === false) return [words.no, words.shellNotKept];
    if (this.#engines().some(({ info }) => info.cacheReason)) return [words.no, STORAGE_WORDS[language].modelNotKept];
    if (!this.#shellKept) return [words.notYet];
    if (models.chat.state.name === 'ready') return [words.yes];
    return [models.mini && this.#stored.isComplete(MINI_URL) ? words.labelsOnly : words.notYet];
  }
}

function entry(name: string, value: string | undefined, aside?: string): HTMLElement {
  const asides = value && aside ? [element('dd', { class: 'aside' }, aside)] : [];
  return element('div', {}, element('dt', {}, name), element('dd', {}, value ?? UNKNOWN), ...asides);
}

/** The first token's time is the prompt's, so it is left out. */
function tokensPerSecond({ usage, latencyMs, firstTokenMs }: Reply): number | undefined {
  const seconds = (latencyMs - firstTokenMs) / 1000;
  return usage.completionTokens > 1 && seconds > 0 ? (usage.completionTokens - 1) / seconds : undefined;
}
