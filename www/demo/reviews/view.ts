import { messageOf, onSingleClick, setText } from '../../src/elements/dom.js';
import { formatPercent } from '../../src/elements/words.js';
import type { Emochat } from '../../src/index.js';
import { readTable, writeCsv } from '../../src/tables.js';
import { find, saveFile, type Setting } from '../page.js';
import { DEMO_WORDS } from '../words.js';
import { confidenceBars, shareBars } from './charts.js';
import { acceptFiles } from './intake.js';
import { RowsTable, setOptions } from './rows.js';
import { labelOf, Sheet } from './sheet.js';

/** Work on the engine. It ends with the sentence that reports it. */
type Job = (sheet: Sheet, engine: Emochat, signal: AbortSignal) => Promise<string>;

/** From a file to its labels: pick the column, run, correct, learn, download. */
export class ReviewsView {
  readonly #column = find('column', HTMLSelectElement);
  readonly #run = find('run', HTMLButtonElement);
  readonly #learn = find('learn', HTMLButtonElement);
  readonly #download = find('download', HTMLButtonElement);
  readonly #saveClassifier = find('save-classifier', HTMLButtonElement);
  readonly #newLabel = find('new-label', HTMLInputElement);
  readonly #bar = find('job-bar', HTMLProgressElement);
  readonly #status = find('job-status', HTMLElement);
  readonly #count = find('job-count', HTMLElement);
  readonly #problem = find('file-problem', HTMLElement);
  readonly #table = new RowsTable(() => this.#show());
  readonly #onJobEnd: () => void;
  #setting: Setting | undefined;
  #words = DEMO_WORDS.en;
  #sheet: Sheet | undefined;
  #job: AbortController | undefined;

  constructor(onJobEnd: () => void) {
    this.#onJobEnd = onJobEnd;
    acceptFiles((files) => this.#attempt(() => this.#open(files)));
    find('sample', HTMLButtonElement).addEventListener('click', () => this.#attempt(() => this.#openSample()));
    this.#column.addEventListener('change', () => this.#changeColumn());
    onSingleClick(this.#run, () => (this.#job ? this.#job.abort() : this.#start(this.#labelAll)));
    this.#learn.addEventListener('click', () => this.#start(this.#learnAndRelabel));
    this.#download.addEventListener('click', () => this.#attempt(() => this.#saveCsv()));
    this.#saveClassifier.addEventListener('click', () => {
      const classifier = this.#sheet?.classifier;
      if (classifier) saveFile(`${this.#stem()}-classifier.json`, 'application/json', classifier.export());
    });
    find('add-label', HTMLFormElement).addEventListener('submit', (event) => {
      event.preventDefault();
      this.#addLabel();
    });
    addEventListener('beforeunload', (event) => {
      if (this.#sheet?.unsaved) event.preventDefault();
    });
  }

  use(setting: Setting): void {
    this.#setting = setting;
    this.#words = setting.words;
    this.#newLabel.placeholder = setting.words.newLabelExample;
    this.#status.textContent = '';
    setting.until.addEventListener('abort', () => this.#job?.abort(), { once: true });
    this.#show();
  }

  #attempt(work: () => Promise<void>): void {
    this.#problem.textContent = '';
    work().catch((error: unknown) => {
      this.#problem.textContent = messageOf(error);
      this.#problem.scrollIntoView({ block: 'nearest' });
    });
  }

  async #openSample(): Promise<void> {
    const response = await fetch(new URL(`samples/${this.#setting?.language}.csv`, import.meta.url));
    if (!response.ok) throw new Error(`${response.url}: HTTP ${response.status}`);
    await this.#open([new File([await response.blob()], this.#words.sampleName)]);
  }

  async #open([file, ...others]: File[]): Promise<void> {
    if (!file || others.length > 0) throw new Error(this.#words.oneFile);
    const table = await readTable(file).catch((error: unknown) => {
      throw new Error(`${file.name}: ${messageOf(error)}`);
    });
    this.#replaceSheet(new Sheet(file.name, table, table.textColumn));
    this.#column.focus();
  }

  #changeColumn(): void {
    if (this.#sheet) this.#replaceSheet(new Sheet(this.#sheet.name, this.#sheet.table, Number(this.#column.value)));
  }

  #replaceSheet(sheet: Sheet): void {
    if (!this.#sheet?.unsaved || confirm(this.#words.discard)) {
      this.#job?.abort();
      this.#job = undefined;
      this.#sheet = sheet;
      this.#status.textContent = '';
    }
    this.#show();
  }

  #addLabel(): void {
    const typed = this.#newLabel.value.trim();
    if (!typed || !this.#sheet) return;
    const label = [...this.#sheet.labels].find((known) => known.toLowerCase() === typed.toLowerCase()) ?? typed;
    this.#sheet.labels.add(label);
    this.#newLabel.value = '';
    if (!this.#job) this.#status.textContent = this.#words.labelAdded(label);
    this.#show();
  }

  #start(work: Job): void {
    const sheet = this.#sheet;
    const loader = this.#setting?.loader;
    if (!sheet || !loader || this.#job) return;
    const job = new AbortController();
    this.#job = job;
    this.#beginStage(this.#words.waiting);
    this.#show();
    this.#run.focus();
    this.#attempt(async () => {
      let report = '';
      try {
        report = await work(sheet, await loader.whenUsable(job.signal), job.signal);
      } catch (error) {
        if (!job.signal.aborted) throw error;
        report = this.#words.stopped;
      } finally {
        if (this.#job === job) this.#finish(report);
      }
    });
  }

  #finish(report: string): void {
    const hadFocus = this.#run.matches(':focus');
    this.#job = undefined;
    this.#status.textContent = report;
    this.#show();
    this.#table.rearrange();
    if (hadFocus && this.#run.hidden) this.#download.focus({ preventScroll: true });
    this.#onJobEnd();
  }

  readonly #labelAll: Job = async (sheet, engine, signal) => {
    await sheet.label(engine, signal, this.#beginStage(this.#words.labelling));
    return this.#words.labelled(sheet.rows.filter((row) => labelOf(row) !== undefined).length);
  };

  readonly #learnAndRelabel: Job = async (sheet, engine, signal) => {
    const { own, sure } = sheet.lesson();
    const advance = this.#beginStage(this.#words.learning, (done, total) => formatPercent(done / total));
    const classifier = await engine.learn([...own, ...sure], {
      signal,
      onProgress: ({ done, total }) => advance(done, total),
    });
    sheet.classifier = classifier;
    const before = sheet.rows.map(labelOf);
    await this.#labelAll(sheet, engine, signal);
    const changed = sheet.rows.filter((row, index) => ![undefined, labelOf(row)].includes(before[index])).length;
    return this.#words.learned(own.length, sure.length, formatPercent(classifier.accuracy), changed);
  };

  /** Names the stage under way, and gives the function that moves its bar. */
  #beginStage(name: string, jobCount = this.#words.jobCount): (done: number, total: number) => void {
    const began = performance.now();
    this.#status.textContent = name;
    this.#count.textContent = '';
    this.#bar.removeAttribute('value');
    return (done, total) => {
      const { timeLeft } = this.#words;
      const secondsLeft = (((performance.now() - began) / 1000) * (total - done)) / done;
      this.#bar.value = done / total;
      this.#count.textContent = jobCount(done, total) + (done > 0 ? ` · ${timeLeft(secondsLeft)}` : '');
      this.#show();
    };
  }

  async #saveCsv(): Promise<void> {
    const sheet = this.#sheet;
    if (!sheet) return;
    const { header, rows } = sheet.output();
    // Without the byte-order mark, Excel does not read the file as UTF-8.
    saveFile(`${this.#stem()}-labelled.csv`, 'text/csv', `\ufeff${await writeCsv(header, rows)}`);
    sheet.unsaved = false;
  }

  #stem(): string {
    return this.#sheet?.name.replace(/\.[^.]+$/, '') ?? '';
  }

  #show(): void {
    const sheet = this.#sheet;
    const words = this.#words;
    find('dropzone', HTMLElement).hidden = sheet !== undefined;
    find('sheet', HTMLElement).hidden = sheet === undefined;
    if (!sheet) return;

    const { header } = sheet.table;
    setText(find('file-name', HTMLElement), sheet.name);
    setText(find('file-size', HTMLElement), words.fileSize(sheet.rows.length, header.length));
    const columns = header.map((name, index) => [String(index), name || words.column(index + 1)] as const);
    setOptions(this.#column, sheet.column === undefined ? [['', words.pickColumn], ...columns] : columns);
    this.#column.value = String(sheet.column ?? '');

    const busy = this.#job !== undefined;
    const started = sheet.labels.size > 0;
    const pending = sheet.pending.length;
    const checked = sheet.rows.filter((row) => row.checked !== undefined).length;
    setText(this.#run, busy ? words.stop : words.labelRows(pending));
    this.#run.hidden = !busy && pending === 0 && started;
    this.#run.disabled = !busy && pending === 0;
    this.#run.classList.toggle('primary', !busy);
    this.#download.classList.toggle('primary', this.#run.hidden);
    setText(this.#learn, words.learn(checked));
    this.#learn.disabled = busy || checked === 0;
    this.#saveClassifier.hidden = !sheet.classifier;
    this.#bar.hidden = this.#count.hidden = !busy;
    for (const id of ['download', 'charts', 'teach', 'arrange']) find(id, HTMLElement).hidden = !started;

    find('shares', HTMLElement).replaceChildren(...shareBars(sheet));
    find('histogram', HTMLElement).replaceChildren(...confidenceBars(sheet));
    this.#table.show(sheet, words);
  }
}
