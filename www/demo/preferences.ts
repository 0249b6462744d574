import { icon } from '../src/elements/dom.js';
import { languageOf } from '../src/elements/words.js';
import type { Language } from '../src/index.js';
import { find } from './page.js';

type Preference = 'language' | 'theme';

const SUN =
  'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6L19 19M5 19l1.4-1.4M17.6 6.4L19 5';
const MOON = 'M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z';

// A browser that blocks storage throws on any use of it. The choice then lasts for this visit.
function recall(name: Preference): string | null {
  try {
    return localStorage.getItem(`emochat-${name}`);
  } catch {
    return null;
  }
}

function remember(name: Preference, value: string): void {
  try {
    localStorage.setItem(`emochat-${name}`, value);
  } catch {
    return;
  }
}

/** Calls `apply` with the visitor's language, now and whenever they switch it. */
export function offerLanguages(apply: (language: Language) => void): void {
  const button = find('language', HTMLButtonElement);
  let language = languageOf(recall('language') ?? navigator.language);
  const show = (): void => {
    const chinese = language === 'zh';
    document.documentElement.lang = chinese ? 'zh-Hans' : 'en';
    button.lang = chinese ? 'en' : 'zh-Hans';
    button.textContent = chinese ? 'English' : '中文';
    apply(language);
  };
  button.addEventListener('click', () => {
    language = language === 'zh' ? 'en' : 'zh';
    remember('language', language);
    show();
  });
  show();
}

/** Follows the system's theme unless the visitor has picked the other one. */
export function offerThemes(): void {
  const button = find('theme', HTMLButtonElement);
  const system = matchMedia('(prefers-color-scheme: dark)');
  let choice = recall('theme') ?? 'system';
  const isDark = (): boolean => (choice === 'system' ? system.matches : choice === 'dark');
  const show = (): void => {
    document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
    button.replaceChildren(icon(isDark() ? SUN : MOON));
    button.setAttribute('aria-pressed', String(isDark()));
    const ground = getComputedStyle(document.documentElement).getPropertyValue('--page');
    document.querySelector('meta[name=theme-color]')?.setAttribute('content', ground);
  };
  button.addEventListener('click', () => {
    const other = system.matches ? 'light' : 'dark';
    choice = isDark() === system.matches ? other : 'system';
    remember('theme', choice);
    show();
  });
  system.addEventListener('change', show);
  show();
}
