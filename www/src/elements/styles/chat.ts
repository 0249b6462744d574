import { css } from './css.js';

export const CHAT = css`
  .emo-chat {
    position: relative;
    display: flex;
    flex: 1;
    flex-direction: column;
    min-height: 0;
    container-type: inline-size;
  }
  .emo-log {
    position: relative;
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: 1.25em;
    min-height: 0;
    padding: 1em;
    overflow-y: auto;
    outline-offset: -4px;
    scrollbar-width: thin;
  }
  .emo-turn {
    display: flex;
    flex-direction: column;
    align-items: flex-start;
    gap: 0.4em;
  }
  .emo-turn > p {
    margin: 0;
  }
  .emo-turn > :empty {
    display: none;
  }
  .emo-message,
  .emo-reply {
    max-width: min(88%, 40em);
    padding: 0.6em 0.95em;
    border-radius: var(--_radius);
    line-height: 1.5;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
  .emo-message {
    align-self: flex-end;
    border-end-end-radius: 0.25em;
    color: var(--_on-accent);
    background: var(--_accent);
  }
  .emo-reply {
    border-end-start-radius: 0.25em;
    background: var(--_wash);
  }
  .emo-quote[data-lines] {
    display: block;
    padding-inline-start: 0.7em;
    border-inline-start: 2px solid color-mix(in srgb, var(--_focus) 55%, transparent);
    quotes: none;
  }
  .emo-reply:has(> .emo-quote) {
    max-width: min(100%, 40em);
    white-space: normal;
  }
  .emo-line {
    display: block;
  }
  .emo-code {
    display: block;
    margin-block: 0.35em;
    padding: 0.5em 0.7em;
    border-radius: calc(var(--_radius) * 0.4);
    font: 0.8125em / 1.45 ui-monospace, monospace;
    white-space: pre-wrap;
    tab-size: 2;
    background: var(--_ground);
  }
  .emo-line + .emo-line {
    margin-top: 0.6em;
  }
  .emo-line + .emo-item {
    margin-top: 0.25em;
  }
  .emo-item {
    --_hang: 1.5em;
    margin-inline-start: calc(min(var(--_indent), 8) * var(--_hang) / 2);
    padding-inline-start: var(--_hang);
  }
  .emo-item > span {
    display: inline-block;
    box-sizing: border-box;
    min-width: var(--_hang);
    padding-inline-end: 0.3em;
    margin-inline-start: calc(-1 * var(--_hang));
    white-space: nowrap;
    color: var(--_muted);
  }
  .emo-source {
    display: block;
    margin-top: 0.35em;
    font-size: 0.875em;
  }
  .emo-source,
  .emo-page {
    color: inherit;
    text-underline-offset: 0.2em;
  }
  .emo-pages {
    max-width: 100%;
    padding: 0 0.4em;
    font-size: 0.8125em;
    line-height: 1.4;
    color: var(--_muted);
    overflow-wrap: anywhere;
  }
  .emo-pages ul {
    display: flex;
    flex-wrap: wrap;
    gap: 0.4em;
    margin: 0.35em 0 0;
    padding: 0;
    list-style: none;
  }
  .emo-page {
    display: block;
    padding: 0.45em 0.8em;
    border: 1px solid var(--_line);
    border-radius: calc(var(--_radius) * 0.7);
    text-decoration: none;
  }
  .emo-page b {
    font-weight: 600;
    color: var(--_text);
    text-decoration: underline;
  }
  .emo-page:hover {
    border-color: var(--_focus);
  }
  .emo-tags {
    display: flex;
    flex-wrap: wrap;
    align-self: flex-end;
    align-items: center;
    justify-content: flex-end;
    gap: 0.4em;
    margin-bottom: 0.3em;
  }
  .emo-note,
  .emo-remark {
    padding: 0 0.4em;
    font-size: 0.8125em;
    overflow-wrap: anywhere;
  }
  .emo-note:not(.emo-error),
  .emo-remark {
    color: var(--_muted);
  }
  .emo-remark {
    margin: 0;
    text-align: center;
  }
  [aria-busy] > .emo-reply::after,
  [aria-busy] > .emo-note::after {
    content: '';
    display: inline-block;
    width: 0.55em;
    height: 0.55em;
    margin-inline-start: 0.35em;
    border-radius: 50%;
    background: var(--_focus);
  }
  @media (prefers-reduced-motion: no-preference) {
    [aria-busy] > p::after,
    .emo-progress:indeterminate {
      animation: emo-pulse 0.7s infinite alternate;
    }
  }
  @keyframes emo-pulse {
    to {
      opacity: 0.25;
    }
  }

  .emo-chat > .emo-status {
    flex: none;
    padding-block: 0.5em;
    border-top: 1px solid var(--_line);
    border-radius: 0;
  }
  .emo-chat > .emo-status .emo-button {
    min-height: 2.3em;
  }
  @container (min-width: 36em) {
    .emo-chat > .emo-status > :not(.emo-choices) {
      grid-column: 1;
    }
    .emo-chat > .emo-status > .emo-choices {
      grid-area: 1 / 2 / 4;
    }
  }
  .emo-composer {
    display: flex;
    align-items: flex-end;
    gap: 0.5em;
    padding: 0.75em;
    border-top: 1px solid var(--_line);
  }
  .emo-input {
    flex: 1;
    min-width: 0;
    min-height: 2.75em;
    max-height: 9em;
    margin: 0;
    padding: 0.625em 0.9em;
    border: 0;
    border-radius: calc(var(--_radius) * 0.7);
    outline-offset: 0;
    resize: none;
    font: inherit;
    line-height: 1.5;
    color: inherit;
    background: var(--_wash);
  }
  .emo-input::placeholder {
    color: var(--_muted);
    opacity: 1;
  }
  .emo-send,
  .emo-new-chat {
    position: relative;
    min-height: calc(2.75em / 0.875);
  }
  @container (max-width: 32em) {
    .emo-send,
    .emo-new-chat {
      width: calc(2.75em / 0.875);
      padding: 0;
    }
    .emo-composer button span {
      position: absolute;
      width: 1px;
      height: 1px;
      overflow: hidden;
      clip-path: inset(50%);
    }
  }
  @media (forced-colors: active) {
    .emo-input,
    .emo-message,
    .emo-reply,
    .emo-mood {
      border: 1px solid;
    }
    .emo-progress {
      appearance: auto;
    }
  }
`;
