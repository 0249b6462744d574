import { EmochatError } from '../errors.js';
import type { Task } from '../protocol.js';
import type { ChatOptions, Classifier, Emochat, Example, Reply, Warning } from '../types.js';
import { checkList, checkOptions, checkText, rulesText } from './arguments.js';
import { startCall, type AnyOptions } from './calls.js';
import type { EmbeddingsRoute } from './embeddings.js';
import { respond } from './fetch.js';
import { openSession } from './session.js';
import { startStream } from './stream.js';
import type { Supervisor } from './supervisor.js';

interface Learned {
  classifier: string;
  labels: string[];
  accuracy: number;
}

/** Builds the object that `load` returns. Its methods need no `this`, and report errors only by rejecting. */
export function createModel(supervisor: Supervisor, embeddings: EmbeddingsRoute, onWarning?: (warning: Warning) => void): Emochat {
  function run<Output>(task: Task, given?: AnyOptions, fixed?: AnyOptions): Promise<Output> {
    const { options, listeners } = startCall({ ...checkOptions(given), ...fixed });
    return supervisor.request('run', { task, options }, listeners) as Promise<Output>;
  }

  function classifierOf({ classifier, labels, accuracy }: Learned): Classifier {
    return {
      labels,
      accuracy,
      classify: async (text, options) => run({ emo: checkText(text) }, options, { classifier }),
      classifyBatch: async (texts, options) =>
        run({ emoBatch: checkList(texts, 'texts', checkText) }, options, { classifier }),
      export: () => classifier,
    };
  }

  const chat = async (text: string, options?: ChatOptions): Promise<Reply> => run({ chat: checkText(text) }, options);

  return {
    get info() {
      return supervisor.info;
    },
    get ready() {
      return supervisor.ready;
    },
    emo: async (text, options) => run({ emo: checkText(text) }, options),
    emoBatch: async (texts, options) => run({ emoBatch: checkList(texts, 'texts', checkText) }, options),
    aspects: async (text, options) => run({ aspects: checkText(text) }, options),
    aspectsBatch: async (texts, options) => run({ aspectsBatch: checkList(texts, 'texts', checkText) }, options),
    themes: async (texts, options) => run({ themes: checkList(texts, 'texts', checkText) }, options),
    chat,
    // Unlike a session's stream, this has no place in a queue of turns to reserve, so it starts at the first `next()`.
    async *stream(text, options) {
      return yield* startStream(async (each) => ({ reply: await chat(text, each) }), options);
    },
    route: async (text) => supervisor.request('route', checkText(text)),
    ask: async (text, options) => run({ ask: checkText(text) }, options),
    both: async (text, options) => run({ both: checkText(text) }, options as AnyOptions),
    session: (options) => openSession(supervisor, options, onWarning),
    learn: async (examples, options) =>
      classifierOf(await run({ learn: checkList(examples, 'examples', checkExample) }, options)),
    async classifier(file) {
      const classifier = checkText(file, "The classifier's file");
      // The engine checks a classifier at its first use, so this call refuses a damaged file or another model's.
      await run({ emo: '.' }, undefined, { classifier });
      return classifierOf({ ...(JSON.parse(classifier) as Learned), classifier });
    },
    fetch: (input, init) => respond(supervisor, embeddings, input, init),
    setRules: async (rules) => supervisor.setRules(rulesText(rules)),
    metrics: () => supervisor.request('metrics', null),
    dispose: () => Promise.resolve(supervisor.dispose()),
  };
}

function checkExample(example: Example, name: string): Example {
  if (typeof example !== 'object' || example === null)
    throw new EmochatError('invalid_input', `${name} must be an object with a text and a label.`);
  return { text: checkText(example.text, `${name}.text`), label: checkText(example.label, `${name}.label`) };
}
