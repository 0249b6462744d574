import { toneOf, type Tone } from '../../src/elements/mood.js';

/** Far from each other, and from the green and the red of the sentiments. */
const HUES = [290, 75, 235, 340, 195, 115, 50, 262];

/** Rows hold the label itself and not its name, so they follow when it is renamed. */
export interface Label {
  readonly id: number;
  readonly tone: Tone;
  /** Which colour it has, among the labels that are no sentiment or emotion. */
  readonly colour: number;
  name: string;
  removed: boolean;
  /** Whether the visitor added it. */
  isTyped?: boolean;
}

/** What a chart needs to know of a label. */
export type Series = Pick<Label, 'tone' | 'colour' | 'name'>;

/** Whether a label is one of the visitor's own topics, and no sentiment or emotion. */
export const isTopic = ({ tone }: Series): boolean => tone === 'other';

/** Whether one of a model's own heads can cover these labels: they are all sentiments or all emotions, each named once. */
export function areBuiltIn(labels: readonly Label[]): boolean {
  const tones = labels.map(({ name }) => toneOf(name));
  if (tones.includes('other') || new Set(tones).size < tones.length) return false;
  // Neutral belongs to both sets.
  const isPolar = tones.filter((tone) => tone !== 'neutral').map((tone) => tone === 'positive' || tone === 'negative');
  return new Set(isPolar).size === 1;
}

/** The labels of one sheet. */
export class Labels {
  readonly #all: Label[] = [];

  get list(): Label[] {
    return this.#all.filter((label) => !label.removed);
  }

  withId(id: string): Label | undefined {
    return this.list.find((label) => String(label.id) === id);
  }

  named(name: string): Label | undefined {
    return this.list.find((label) => label.name.toLowerCase() === name.toLowerCase());
  }

  /** The label with this name, which is made if there is none. One that was removed comes back, with its rows. */
  add(name: string): Label {
    const label = this.named(name) ?? this.#all.find((old) => old.name === name) ?? this.#make(name);
    label.removed = false;
    return label;
  }

  /** The label that a sentiment stands for, in whichever language it came. A removed one stays removed. */
  forSentiment(name: string): Label {
    return this.#all.findLast((label) => label.tone === toneOf(name)) ?? this.add(name);
  }

  #make(name: string): Label {
    const taken = new Set(this.list.filter(isTopic).map(({ colour }) => colour));
    let colour = 0;
    while (taken.has(colour)) colour++;
    const label = { id: this.#all.length, tone: toneOf(name), colour, name, removed: false };
    this.#all.push(label);
    return label;
  }
}

/** Sets the `--_tone` from which an element's colours are mixed. */
export function paint(target: HTMLElement, label: Series | undefined): void {
  target.dataset.tone = label?.tone ?? 'other';
  if (!label || !isTopic(label)) return void target.style.removeProperty('--_tone');
  // Each time the hues run out, they come again a little turned and paler.
  const round = Math.floor(label.colour / HUES.length);
  const hue = (HUES[label.colour % HUES.length] ?? 0) + 11 * round;
  target.style.setProperty('--_tone', `oklch(0.63 ${round % 2 ? 0.07 : 0.15} ${hue})`);
}
