/** The types of `emochat/elements`: its tags and events, for the DOM and for React's JSX. */
import type { SiteReply } from './search/types.js';
import type { Emotion, Language, Reply } from './types.js';

interface BadgeEvents {
  /** The detail is `null` when the field is emptied, or holds a new text that cannot be labelled for now. */
  emotion: CustomEvent<Emotion | null>;
}

interface ChatEvents {
  emotion: CustomEvent<Emotion>;
  reply: CustomEvent<Reply | SiteReply>;
}

type Listening<Events, Options> = <Type extends keyof Events>(
  type: Type,
  listener: (event: Events[Type]) => void,
  options?: boolean | Options,
) => void;

interface ElementWith<Events> extends HTMLElement {
  addEventListener: Listening<Events, AddEventListenerOptions> & HTMLElement['addEventListener'];
  removeEventListener: Listening<Events, EventListenerOptions> & HTMLElement['removeEventListener'];
}

export type EmoBadgeElement = ElementWith<BadgeEvents>;
export type EmoChatElement = ElementWith<ChatEvents>;

/** React 19 listens for the event whose name follows `on`, in the same case. */
type Props<Events> = { [Type in keyof Events & string as `on${Type}`]?: (event: Events[Type]) => void } & {
  model?: string;
  language?: Language;
  hub?: string;
  autoload?: boolean | '';
  /** Separated by commas. */
  labels?: string;
  classifier?: string;
};

declare global {
  interface HTMLElementTagNameMap {
    'emo-badge': EmoBadgeElement;
    'emo-chat': EmoChatElement;
  }
}

/* eslint-disable @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unused-vars */
declare module 'react' {
  // These merge with React's own, and let the file compile in a project without React.
  interface HTMLAttributes<T> {}
  interface RefAttributes<T> {}

  type EmoProps<Events> = HTMLAttributes<ElementWith<Events>> & RefAttributes<ElementWith<Events>> & Props<Events>;

  namespace JSX {
    interface IntrinsicElements {
      'emo-badge': EmoProps<BadgeEvents> & { for: string };
      'emo-chat': EmoProps<ChatEvents> & {
        system?: string;
        index?: string;
        'self-harm-reply'?: string;
        'medical-reply'?: string;
      };
    }
  }
}
