import { element, messageOf } from '../src/elements/dom.js';
import { formatBytes } from '../src/elements/words.js';
import { deleteModel, type Emotion, type Reply } from '../src/index.js';
import { find, MODEL_URL, type Setting } from './page.js';

const UNKNOWN = '–';

/** The panel of speed, threads and memory. Speeds are those of the latest message. */
export class DeviceView {
  readonly #remove = find('remove', HTMLButtonElement);
  #setting: Setting | undefined;
  #emotion: Emotion | undefined;
  #reply: Reply | undefined;
  #memoryBytes: number | undefined;
  #shellKept: boolean | undefined;

  constructor(shellKept: Promise<boolean>) {
    void shellKept.then((kept) => {
      this.#shellKept = kept;
      this.#show();
    });
    this.#remove.addEventListener('click', () => {
      const problem = find('device-problem', HTMLElement);
      problem.textContent = '';
      this.#removeModel().catch((error: unknown) => (problem.textContent = messageOf(error)));
    });
  }

  use(setting: Setting): void {
    this.#setting = setting;
    setting.loader.watch(() => {
      if (setting.loader.state.name === 'ready') this.measure();
      else this.#memoryBytes = undefined;
      this.#show();
    }, setting.until);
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

  /** Reads the memory in use again. An engine that has ended leaves the figure as it was. */
  measure(): void {
    this.#setting?.loader.engine?.metrics().then(
      (metrics) => {
        this.#memoryBytes = metrics.memoryBytes;
        this.#show();
      },
      () => undefined,
    );
  }

  async #removeModel(): Promise<void> {
    if (!this.#setting || !confirm(this.#setting.words.confirmRemove)) return;
    const { loader } = this.#setting;
    await deleteModel(MODEL_URL);
    loader.size &&= { ...loader.size, cached: false };
    loader.cancel();
  }

  #show(): void {
    if (!this.#setting) return;
    const { words, loader } = this.#setting;
    const info = loader.engine?.info;
    const ready = loader.state.name === 'ready';
    find('speeds', HTMLElement).replaceChildren(
      entry(words.labelTime, this.#emotion?.latencyMs.toFixed(0), 'ms'),
      entry(words.firstToken, this.#reply?.firstTokenMs.toFixed(0), 'ms'),
      entry(words.replySpeed, this.#reply && tokensPerSecond(this.#reply)?.toFixed(1), words.tokensPerSecond),
    );

    const notKept = this.#shellKept === false ? words.shellNotKept : info?.cacheReason;
    const offline = ready && this.#shellKept ? words.yes : words.notYet;
    const memory = this.#memoryBytes === undefined ? undefined : formatBytes(this.#memoryBytes);
    find('facts', HTMLElement).replaceChildren(
      entry(words.model, info?.model),
      entry(words.threads, info?.threads.toString(), crossOriginIsolated ? undefined : words.notIsolated),
      entry(words.instructions, info && words.simd[info.simd]),
      entry(words.memory, memory, info && words.ofWhichWeights(formatBytes(info.weightBytes))),
      entry(words.offline, notKept ? words.no : offline, notKept),
    );
    this.#remove.hidden = !ready || info?.cacheReason !== undefined;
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
