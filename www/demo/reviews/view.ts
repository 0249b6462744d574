import { onSingleClick, setText } from '../../src/elements/dom.js';
import type { EngineLoader } from '../../src/elements/engine-loader.js';
import { formatPercent } from '../../src/elements/words.js';
import { EmochatError, type Emochat } from '../../src/index.js';
import { readTable, writeTable, type Table, type TableChoices } from '../../src/tables.js';
import { loadTallies } from '../../src/tallies.js';
import { MINI_NAME } from '../models.js';
import { find, saveFile, type Setting } from '../page.js';
import { DEMO_WORDS } from '../words.js';
import { confidenceBars, groupCharts, labelIndices, shareBars } from './charts.js';
import { FindingsView } from './findings-view.js';
import { acceptClassifier, acceptFiles, isClassifier, snapshot } from './intake.js';
import { LabelList } from './label-list.js';
import { hasTopicsBesideSentiments, lessonFrom, unlearnedTopics } from './lesson.js';
import { explain, Refusal } from './problems.js';
import { Progress } from './progress.js';
import { ReadingControls } from './reading.js';
import { RowsTable } from './rows.js';
import { labelOf, Sheet } from './sheet.js';

/** As in src/core/limits.rs. */
const MOST_ASPECTS = 32;
const ASPECT_BYTES = 128;

/** Work on the engine. It ends with the sentence that reports it. */
type Job = (sheet: Sheet, engine: Emochat, signal: AbortSignal, progress: Progress) => Promise<string>;

/** The file's own format, and one that any spreadsheet opens. */
function formatsOf({ extension }: Table): [own: Table['extension'], other: Table['extension']] {
  return [extension, extension === 'xlsx' ? 'csv' : 'xlsx'];
}

/** From a file to its labels and findings: pick the column, run, correct, learn, download. */
export class ReviewsView {
  readonly #run = find('run', HTMLButtonElement);
  readonly #learn = find('learn', HTMLButtonElement);
  readonly #download = find('download', HTMLButtonElement);
  readonly #downloadOther = find('download-other', HTMLButtonElement);
  readonly #openClassifier = find('open-classifier', HTMLButtonElement);
  readonly #saveClassifier = find('save-classifier', HTMLButtonElement);
  readonly #mix = find('mix', HTMLInputElement);
  readonly #undo = find('undo', HTMLButtonElement);
  readonly #seeChanges = find('see-changes', HTMLButtonElement);
  readonly #findings = new FindingsView(() => this.#startOrStop(() => this.#startFinding()));
  readonly #labelling = new Progress('job', this.#run, () => this.#show());
  readonly #finding = new Progress('find', this.#findings.button, () => this.#show());
  readonly #teaching = new Progress('teach', this.#learn, () => this.#show());
  readonly #problem = find('file-problem', HTMLElement);
  readonly #table = new RowsTable(() => this.#show());
  readonly #labels = new LabelList((report) => this.#report(report));
  readonly #reading = new ReadingControls(
    (choices) => this.#attempt(async () => this.#sheet && this.#read(this.#sheet.opened.file, choices)),
    (column) => this.#sheet && this.#replaceSheet(new Sheet(this.#sheet.opened, column)),
  );
  readonly #onJobEnd: () => void;
  #setting: Setting | undefined;
  #words = DEMO_WORDS.en;
  #sheet: Sheet | undefined;
  #job: { controller: AbortController; progress: Progress } | undefined;

  constructor(onJobEnd: () => void) {
    this.#onJobEnd = onJobEnd;
    acceptFiles((files) => this.#attempt(() => this.#open(files)));
    acceptClassifier((file) => this.#attempt(() => this.#useClassifier(file)));
    find('sample', HTMLButtonElement).addEventListener('click', () => this.#attempt(() => this.#openSample()));
    onSingleClick(this.#run, () => this.#startOrStop(() => this.#startLabelling()));
    onSingleClick(this.#learn, () => this.#startOrStop(() => this.#start(this.#learnAndRelabel, this.#teaching)));
    this.#undo.addEventListener('click', () => {
      this.#sheet?.undo();
      this.#report(this.#words.undone);
      this.#table.rearrange();
      if (!this.#sheet?.lastChange) find('new-label', HTMLInputElement).focus();
    });
    this.#seeChanges.addEventListener('click', () => this.#table.showChanged());
    this.#download.addEventListener('click', () => this.#attempt(() => this.#saveRows(0)));
    this.#downloadOther.addEventListener('click', () => this.#attempt(() => this.#saveRows(1)));
    this.#saveClassifier.addEventListener('click', () => {
      const file = this.#sheet?.exportClassifier();
      if (!this.#sheet || !file) return;
      saveFile(`${this.#stem()}-classifier.json`, 'application/json', file);
      this.#sheet.unsavedClassifier = false;
    });
    addEventListener('beforeunload', (event) => {
      if (this.#sheet?.unsavedLabels || this.#sheet?.unsavedClassifier) event.preventDefault();
    });
  }

  use(setting: Setting): void {
    this.#setting = setting;
    this.#words = setting.words;
    this.#problem.textContent = '';
    this.#clearReports();
    this.#showNoticeOf(setting.models.mini);
    setting.until.addEventListener('abort', () => this.#job?.controller.abort(), { once: true });
    this.#show();
  }

  #attempt(work: () => Promise<void>): void {
    this.#problem.textContent = '';
    work().catch((error: unknown) => {
      this.#problem.textContent = explain(error, this.#words);
      this.#show();
      this.#problem.scrollIntoView({ block: 'nearest' });
    });
  }

  #clearReports(): void {
    for (const progress of [this.#labelling, this.#finding, this.#teaching]) progress.report('');
  }

  #report(sentence: string, place = this.#teaching): void {
    if (this.#job?.progress !== place) place.report(sentence);
    this.#show();
  }

  async #openSample(): Promise<void> {
    const response = await fetch(new URL(`samples/${this.#setting?.language}.csv`, import.meta.url));
    if (!response.ok) throw new Error(`${response.url}: HTTP ${response.status}`);
    await this.#open([new File([await response.blob()], this.#words.sampleName)]);
  }

  async #open([file, ...others]: File[]): Promise<void> {
    if (!file || others.length > 0) throw new Refusal(this.#words.oneFile);
    if (await isClassifier(file)) return this.#useClassifier(file);
    await this.#read(file, {});
    this.#reading.focus();
  }

  async #read(chosen: File, choices: TableChoices): Promise<void> {
    try {
      const file = await snapshot(chosen);
      const table = await readTable(file, choices);
      await loadTallies();
      const before = this.#sheet;
      const isRecoded = chosen === before?.opened.file && choices.encoding !== before.opened.choices.encoding;
      const hasSameRows = isRecoded && table.rows.length === before.rows.length && table.header.length === before.opened.table.header.length;
      const sheet = new Sheet({ file, choices, table }, (hasSameRows ? before.column : undefined) ?? table.textColumn);
      // In another encoding the texts differ, so only the visitor's own labels still hold.
      if (hasSameRows && !sheet.earlier) sheet.copyChecks(before);
      this.#replaceSheet(sheet);
    } catch (error) {
      throw new Refusal(`${chosen.name}: ${explain(error, this.#words)}`, { cause: error });
    }
  }

  #replaceSheet(sheet: Sheet): void {
    const { discard, discardClassifier, goOn } = this.#words;
    const old = this.#sheet;
    const losses = [old?.unsavedLabels && !sheet.unsavedLabels && discard, old?.unsavedClassifier && discardClassifier];
    if (!losses.some(Boolean) || confirm([...losses, goOn].filter(Boolean).join(' '))) {
      this.#job?.controller.abort();
      this.#job = undefined;
      this.#sheet = sheet;
      this.#mix.checked = false;
      this.#clearReports();
    }
    this.#show();
  }

  async #useClassifier(file: File): Promise<void> {
    const words = this.#words;
    if (this.#sheet?.column === undefined) throw new Refusal(words.fileFirst);
    if (this.#job) throw new Refusal(words.stopFirst);
    if (!(await isClassifier(file))) throw new Refusal(words.problems.notClassifier);
    const text = await file.text();
    if (this.#sheet.unsavedClassifier && !confirm(`${words.discardClassifier} ${words.goOn}`)) return;
    const job: Job = async (sheet, engine, signal, progress) => {
      sheet.useOpened(await engine.classifier(text));
      const labelled = await this.#labelAll(sheet, engine, signal, progress);
      return [words.classifierOpened(file.name), labelled, sheet.lastChange?.kept && words.keptColumn].filter(Boolean).join(' ');
    };
    this.#start(job, this.#teaching, this.#setting?.models.forClassifier(text));
  }

  /** While a run is under way, its button stops it and the others are disabled. */
  #startOrStop(start: () => void): void {
    if (this.#job) this.#job.controller.abort();
    else start();
  }

  /** The top button labels with the visitor's own topics where there are any, and learns them first if it must. */
  #startLabelling(): void {
    const sheet = this.#sheet;
    const file = sheet?.classifierFile;
    if (sheet && unlearnedTopics(sheet).length > 0) this.#start(this.#learnAndRelabel, this.#labelling);
    else this.#start(this.#labelAll, this.#labelling, file === undefined ? undefined : this.#setting?.models.forClassifier(file));
  }

  /** A chat model cannot do this, so it waits for `emo-mini`, whose notice offers the download. */
  #startFinding(): void {
    const aspects = this.#findings.takeAspects();
    if (aspects.length > MOST_ASPECTS || aspects.some((aspect) => new Blob([aspect]).size > ASPECT_BYTES)) {
      return this.#finding.report(this.#words.tooManyAspects(MOST_ASPECTS, ASPECT_BYTES));
    }
    const job: Job = async ({ findings }, engine, signal) => {
      const words = this.#words;
      try {
        await findings.findAspects(aspects, engine, signal, this.#finding.begin(words.findingAspects, words));
        this.#show();
        await findings.findThemes(engine, signal, this.#finding.begin(words.findingThemes, words));
      } catch (error) {
        if (error instanceof EmochatError && error.code === 'unsupported_model') return words.needsMini;
        throw error;
      }
      return words.found(findings.readable.length, findings.countSpoken(), findings.themes?.length ?? 0);
    };
    this.#start(job, this.#finding, this.#setting?.models.forFindings());
  }

  /** Work runs on the `required` model, such as the one that its classifier was learned on, or else on the best at hand. */
  #start(work: Job, progress: Progress, required?: EngineLoader): void {
    const sheet = this.#sheet;
    const models = this.#setting?.models;
    if (!sheet || !models || this.#job) return;
    const job = { controller: new AbortController(), progress };
    const { signal } = job.controller;
    this.#job = job;
    const waiting = models.mini && required === models.chat ? this.#words.waitingForChat : this.#words.waiting;
    this.#showNoticeOf(required ?? models.mini);
    this.#clearReports();
    progress.begin(waiting, this.#words);
    this.#show();
    progress.button.focus();
    this.#attempt(async () => {
      let report = '';
      try {
        const loader = required ?? (await models.forFiles(signal));
        this.#showNoticeOf(loader);
        const workOn = (engine: Emochat): Promise<string> =>
          work(sheet, engine, signal, progress).finally(() => {
            if (engine !== loader.engine && this.#job === job) progress.begin(waiting, this.#words);
          });
        report = await loader.withEngine(workOn, signal);
      } catch (error) {
        if (!signal.aborted) throw error;
        report = progress === this.#finding ? this.#words.stoppedFinding : this.#words.stopped;
      } finally {
        if (this.#job === job) this.#finish(progress, report);
      }
    });
  }

  /** This view shows the download of the one model that it needs. */
  #showNoticeOf(loader: EngineLoader | undefined): void {
    document.body.dataset.reviewsUse = loader && loader === this.#setting?.models.mini ? 'mini' : 'chat';
  }

  #finish(progress: Progress, report: string): void {
    const hadFocus = progress.button.matches(':focus');
    this.#job = undefined;
    progress.report(report);
    this.#show();
    if (progress === this.#finding) this.#findings.refresh();
    else this.#table.rearrange();
    const next = progress === this.#teaching ? this.#openClassifier : this.#download;
    if (hadFocus && (progress.button.hidden || progress.button.disabled)) next.focus({ preventScroll: true });
    this.#onJobEnd();
  }

  readonly #labelAll: Job = async (sheet, engine, signal, progress) => {
    await sheet.label(engine, signal, progress.begin(this.#words.labelling, this.#words));
    return this.#words.labelled(sheet.rows.filter(labelOf).length);
  };

  readonly #learnAndRelabel: Job = async (sheet, engine, signal, progress) => {
    const words = this.#words;
    const lesson = lessonFrom(sheet, { hasHeads: engine.info.model === MINI_NAME, mixes: this.#mix.checked });
    const { isCorrection, own, sure, taught, scarce, replaced } = lesson;
    const untaught = unlearnedTopics(sheet).filter((label) => !taught.has(label.name) && !replaced.includes(label));
    if (scarce[0]) throw new Refusal(words.labelAdded(scarce[0].name));
    if (untaught.length > 0) throw new Refusal(words.needsExamples(untaught.map(({ name }) => name)));
    if (taught.size < 2) throw new Refusal(words.twoLabels);
    const advance = progress.begin(words.learning, { ...words, jobCount: (done, total) => formatPercent(done / total) });
    const classifier = await engine.learn([...own, ...sure], {
      labels: [...taught.keys()],
      signal,
      onProgress: ({ done, total }) => advance(done, total),
    });
    sheet.useLearned(classifier, taught, replaced);
    await this.#labelAll(sheet, engine, signal, progress);
    const changed = sheet.changed.length;
    const report = isCorrection
      ? words.corrected(own.length, changed)
      : words.learned(own.length, sure.length, formatPercent(classifier.accuracy), changed);
    return sheet.lastChange?.kept ? `${report} ${words.keptColumn}` : report;
  };

  async #saveRows(which: 0 | 1): Promise<void> {
    const sheet = this.#sheet;
    if (!sheet) return;
    const { file, choices, table } = sheet.opened;
    const format = formatsOf(table)[which];
    const name = `${this.#stem()}-labelled.${format}`;
    saveFile(name, 'application/octet-stream', await writeTable(file, choices, sheet.results(this.#words.sides), name));
    sheet.unsavedLabels = false;
    const notes = [
      ['csv', 'tsv'].includes(format) && table.formulaCells > 0 && this.#words.guarded(table.formulaCells),
      table.extension === 'xlsx' && this.#words.valuesOnly,
    ].filter(Boolean);
    if (notes.length > 0) this.#report(notes.join(' '), this.#labelling);
  }

  #stem(): string {
    return this.#sheet?.opened.file.name.replace(/(-labelled)?\.[^.]+$/, '') ?? '';
  }

  #show(): void {
    const sheet = this.#sheet;
    const words = this.#words;
    find('dropzone', HTMLElement).hidden = sheet !== undefined;
    find('sheet', HTMLElement).hidden = sheet === undefined;
    if (!sheet) return;

    const busy = this.#job !== undefined;
    const stopper = this.#job?.progress.button;
    const started = sheet.rows.some((row) => row.guess ?? row.checked);
    const pending = sheet.pending.length;
    const checked = sheet.rows.filter((row) => row.checked).length;
    const [own, other] = formatsOf(sheet.opened.table);
    const labelRows = unlearnedTopics(sheet).length > 0 ? words.labelRowsYourWay : words.labelRows;
    const offer = (button: HTMLButtonElement, name: string, hasWork: boolean, isNextStep = hasWork): void => {
      setText(button, button === stopper ? words.stop : name);
      button.disabled = busy ? button !== stopper : !hasWork;
      button.classList.toggle('primary', !busy && isNextStep);
    };
    this.#run.hidden = stopper !== this.#run && pending === 0 && started;
    offer(this.#run, labelRows(pending), pending > 0);
    offer(this.#findings.button, words.find, true, this.#run.hidden && !sheet.findings.themes);
    offer(this.#learn, words.learn(checked), checked > 0);
    setText(this.#download, words.download(own));
    setText(this.#downloadOther, words.download(other));
    this.#download.classList.toggle('primary', this.#run.hidden);
    this.#openClassifier.disabled = busy;
    this.#saveClassifier.hidden = !sheet.hasClassifier;
    find('mix-choice', HTMLElement).hidden = !hasTopicsBesideSentiments(sheet);
    for (const id of ['charts', 'arrange']) find(id, HTMLElement).hidden = !started;
    for (const id of ['teach', 'findings']) find(id, HTMLElement).hidden = sheet.column === undefined;
    this.#download.hidden = this.#downloadOther.hidden = !started && sheet.findings.aspects.length === 0;

    const change = sheet.lastChange;
    const changed = sheet.changed.length;
    find('last-change', HTMLElement).hidden = !change;
    setText(this.#undo, change ? words.undo[change.kind] : '');
    this.#undo.disabled = busy;
    setText(this.#seeChanges, words.seeChanges(changed));
    this.#seeChanges.hidden = changed === 0;

    const [series, given] = [sheet.labels.list, labelIndices(sheet)];
    find('shares', HTMLElement).replaceChildren(...shareBars(series, given));
    find('histogram', HTMLElement).replaceChildren(...confidenceBars(sheet, given));
    find('label-groups', HTMLElement).replaceChildren(...groupCharts(sheet.opened.table, series, given, words));
    this.#findings.show(sheet, words);
    this.#reading.show(sheet, words);
    this.#labels.show(sheet, words);
    this.#table.show(sheet, words);
  }
}
