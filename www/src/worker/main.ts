/** The worker's entry point. The model's worker, its helper threads and one-off jobs all run this script. */
import type { Method } from '../protocol.js';
import type { SearchMethods } from '../search/protocol.js';
import { setAccess } from './access.js';
import { startBuild } from './build.js';
import { BINDINGS } from './runtime.js';
import { load } from './load.js';
import { kindOf, oncePerKind } from './model-kind.js';
import type { Runner } from './runner.js';
import { serve } from './serve.js';
import { Sessions } from './sessions.js';
import { measure } from './source.js';
import { tableHandlers } from './tables.js';

let runner: Runner;
let sessions: Sessions;

serve<Exclude<Method, keyof SearchMethods>>({
  load: (setup, context) =>
    load(setup, context, (started) => {
      runner = started;
      sessions = new Sessions(started);
    }),
  async serveThread({ kind, module, memory, address }) {
    const { default: instantiate, serveThread } = BINDINGS[kind];
    await instantiate({ module_or_path: module, memory });
    serveThread(address);
  },
  run: ({ task, options }, context) => runner.run(task, options, context),
  fetch: (request, context) => runner.fetch(request, context),
  route: (text) => runner.runtime.route(text),
  setRules: (rules) => runner.runtime.setRules(rules),
  metrics: () => runner.runtime.metrics(),
  openSession: ({ options, store }) => sessions.open(options, store),
  sessionStored: (request) => sessions.stored(request),
  runInSession: (request, context) => sessions.run(request, context),
  closeSession: (id) => sessions.close(id),
  async modelSize({ builds, address, access }) {
    setAccess(access);
    const startRuntime = oncePerKind((kind) => startBuild(kind, builds));
    const size = await measure(address, startRuntime);
    // A browser that cannot run the model says so here, before a visitor is asked to download it.
    await startRuntime(kindOf(size));
    return size;
  },
  ...tableHandlers,
});
