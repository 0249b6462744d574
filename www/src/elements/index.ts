import { EmoBadgeElement } from './emo-badge.js';
import { EmoChatElement } from './emo-chat.js';

if (typeof customElements !== 'undefined') {
  // A second copy of the package on the page leaves the first one's elements in place.
  if (!customElements.get('emo-chat')) customElements.define('emo-chat', EmoChatElement);
  if (!customElements.get('emo-badge')) customElements.define('emo-badge', EmoBadgeElement);
}

export {};
