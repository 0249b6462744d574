import { BASE } from './base.js';
import { CHAT } from './chat.js';
import { STATUS } from './status.js';

/** The look of the chat, the mood and the load status, with `extra` rules after it. */
export function styleSheet(extra = ''): CSSStyleSheet {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BASE + STATUS + CHAT + extra);
  return sheet;
}
