import { messageOf } from '../errors.js';
import { EmochatError, type Classifier, type Emochat, type Emotion } from '../index.js';
import { abortable } from '../page/abortable.js';

export const LABEL_ATTRIBUTES = ['labels', 'classifier'];

const CLASSIFIER_WAIT_MS = 30_000;

/** Labels texts in the way that an element's `labels` or `classifier` attribute asks for. */
export class Labeller {
  readonly #labels: string[] | undefined;
  readonly #classifierUrl: string | undefined;
  readonly #classifiers = new WeakMap<Emochat, Promise<Classifier>>();

  constructor(element: Element) {
    this.#labels = parseLabels(element.getAttribute('labels') ?? '');
    this.#classifierUrl = element.getAttribute('classifier')?.trim() || undefined;
  }

  async label(engine: Emochat, text: string, signal: AbortSignal): Promise<Emotion> {
    const options = { signal, priority: 'interactive' } as const;
    if (this.#classifierUrl === undefined) return engine.emo(text, { ...options, labels: this.#labels });
    if (this.#labels) {
      throw new EmochatError('invalid_option', 'A classifier has labels of its own. Remove the labels attribute.');
    }
    const classifier = await abortable(this.#classifierOn(engine, this.#classifierUrl), signal);
    return classifier.classify(text, options);
  }

  #classifierOn(engine: Emochat, url: string): Promise<Classifier> {
    const opening = this.#classifiers.get(engine) ?? fetchClassifier(url).then((file) => engine.classifier(file));
    this.#classifiers.set(engine, opening);
    opening.catch(() => this.#classifiers.delete(engine));
    return opening;
  }
}

/** Splits a list at commas, and ignores empty and repeated labels. */
function parseLabels(list: string): string[] | undefined {
  const labels = new Set(list.split(/[,，]/).map((label) => label.trim()));
  labels.delete('');
  return labels.size > 0 ? [...labels] : undefined;
}

async function fetchClassifier(url: string): Promise<string> {
  let status: number | undefined;
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(CLASSIFIER_WAIT_MS) });
    if (!response.ok) {
      ({ status } = response);
      throw new Error(`the host answered ${status}`);
    }
    return await response.text();
  } catch (error) {
    throw new EmochatError('download_failed', `Could not download the classifier ${url}: ${messageOf(error)}.`, status);
  }
}
