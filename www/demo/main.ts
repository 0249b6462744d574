import { IndexLoader } from '../src/elements/index-loader.js';
import { styleSheet } from '../src/elements/styles/sheet.js';
import type { Language } from '../src/index.js';
import { ChatView } from './chat.js';
import { DeviceView } from './device.js';
import { HelpView, MANUAL_URL } from './help.js';
import { Models } from './models.js';
import { Notices } from './notices.js';
import { keepShell, offerInstall } from './offline.js';
import { translate } from './page.js';
import { offerLanguages, offerThemes } from './preferences.js';
import { ReviewsView } from './reviews/view.js';
import { DEMO_WORDS } from './words.js';

/** A download from this very machine costs nothing, so there is nothing to ask. */
const SERVED_LOCALLY = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);

document.adoptedStyleSheets = [styleSheet()];

const shell = keepShell();
const device = new DeviceView(shell.kept);
const chat = new ChatView({
  onEmotion: (emotion) => device.noteEmotion(emotion),
  onReply: (reply) => device.noteReply(reply),
});
const reviews = new ReviewsView(() => device.measure());
// A site that was built without the manual has no such tab.
const help = document.getElementById('help-view') && new HelpView();
const notices = new Notices(() => chat.focus());
let current: { models: Models; lifetime: AbortController } | undefined;

/** Prompts and label names belong to the engine, so another language needs another engine. */
function startIn(language: Language): void {
  const wasDownloading = current?.models.chat.downloading;
  current?.lifetime.abort();
  for (const loader of current?.models.all ?? []) loader.close();
  current = { models: new Models(language), lifetime: new AbortController() };

  const { models } = current;
  const until = current.lifetime.signal;
  const words = DEMO_WORDS[language];
  const manual = new IndexLoader(MANUAL_URL, until);
  translate(document, words);
  for (const view of [notices, chat, reviews, help, device]) view?.use({ language, words, models, manual, until });
  void shell.settled.then(() => {
    if (!until.aborted) models.chat.prepare(SERVED_LOCALLY || wasDownloading);
  });
}

function showView(): void {
  const links = [...document.querySelectorAll<HTMLAnchorElement>('nav a')];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.setAttribute('aria-current', link === chosen ? 'page' : 'false');
  document.body.dataset.view = chosen?.hash.slice(1);
}

addEventListener('hashchange', showView);
showView();
offerThemes();
offerLanguages(startIn);
offerInstall();
