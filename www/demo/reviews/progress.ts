import { find } from '../page.js';
import type { DemoWords } from '../words.js';
import type { OnProgress } from './batches.js';

/** Charts of many rows take a while to draw, so a run redraws them only this often. */
const REDRAW_MS = 250;

/** A run's bar, its count of rows, and the sentence that reports it. */
export class Progress {
  /** The button that starts this kind of run, and stops it. */
  readonly button: HTMLButtonElement;
  readonly #bar: HTMLProgressElement;
  readonly #status: HTMLElement;
  readonly #count: HTMLElement;
  readonly #redraw: () => void;

  /** `name` starts the ids of the three elements. */
  constructor(name: string, button: HTMLButtonElement, redraw: () => void) {
    this.button = button;
    this.#bar = find(`${name}-bar`, HTMLProgressElement);
    this.#status = find(`${name}-status`, HTMLElement);
    this.#count = find(`${name}-count`, HTMLElement);
    this.#redraw = redraw;
  }

  /** Names the stage under way, and gives the function that moves its bar. */
  begin(stage: string, { jobCount, timeLeft }: Pick<DemoWords, 'jobCount' | 'timeLeft'>): OnProgress {
    const began = performance.now();
    let drawn = -Infinity;
    this.report(stage);
    this.#bar.hidden = false;
    this.#bar.removeAttribute('value');
    return (done, total) => {
      const now = performance.now();
      if (now - drawn < REDRAW_MS) return;
      const secondsLeft = (((now - began) / 1000) * (total - done)) / done;
      this.#bar.value = done / total;
      this.#count.textContent = jobCount(done, total) + (done > 0 ? ` · ${timeLeft(secondsLeft)}` : '');
      this.#redraw();
      if (done > 0) drawn = performance.now();
    };
  }

  /** Takes the bar away, and leaves a sentence. */
  report(sentence: string): void {
    this.#status.textContent = sentence;
    this.#count.textContent = '';
    this.#bar.hidden = true;
  }
}
