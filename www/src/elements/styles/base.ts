import { css } from './css.js';

// Defaults are mixed from the system's Canvas and CanvasText, so they follow the page's color-scheme.
// `--emo-*` are the page's to set; `--_*` are ours.
export const BASE = css`
  :host,
  :root {
    --_text: var(--emo-text, CanvasText);
    --_ground: var(--emo-background, Canvas);
    --_accent: var(--emo-accent, #5145cd);
    --_on-accent: var(--emo-accent-text, #fff);
    --_positive: var(--emo-positive, #12966b);
    --_negative: var(--emo-negative, #e0475b);
    --_radius: var(--emo-radius, 1em);
    --_muted: color-mix(in srgb, var(--_text) 68%, var(--_ground));
    --_line: color-mix(in srgb, var(--_text) 14%, var(--_ground));
    --_wash: color-mix(in srgb, var(--_text) 6%, var(--_ground));
    --_focus: color-mix(in srgb, var(--_accent) 65%, var(--_text));
  }
  [hidden],
  :host([hidden]),
  :host([hide-label]) :is(.emo-mood, .emo-tags) {
    display: none !important;
  }
  [class^='emo-'] {
    box-sizing: border-box;
  }
  :focus-visible {
    outline: 2px solid var(--_focus);
    outline-offset: 2px;
  }
  .emo-unseen {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
    white-space: nowrap;
    user-select: none;
  }
  .emo-icon {
    flex: none;
    width: 1.2em;
    height: 1.2em;
    fill: none;
    stroke: currentColor;
    stroke-width: 2;
    stroke-linecap: round;
    stroke-linejoin: round;
  }

  [data-tone='positive'] {
    --_tone: var(--_positive);
  }
  [data-tone='negative'] {
    --_tone: var(--_negative);
  }
  [data-tone='neutral'] {
    --_tone: var(--emo-neutral, #7a8190);
  }
  [data-tone='joy'] {
    --_tone: var(--emo-joy, #d19200);
  }
  [data-tone='anger'] {
    --_tone: var(--emo-anger, #e5412d);
  }
  [data-tone='sadness'] {
    --_tone: var(--emo-sadness, #3b7fdb);
  }
  [data-tone='fear'] {
    --_tone: var(--emo-fear, #a159d9);
  }
  [data-tone='disgust'] {
    --_tone: var(--emo-disgust, #6f9a1f);
  }
  [data-tone='surprise'] {
    --_tone: var(--emo-surprise, #0f9fb3);
  }
  [data-tone='other'] {
    --_tone: var(--_accent);
  }
  .emo-mood {
    position: relative;
    display: inline-flex;
    align-items: center;
    gap: 0.35em;
    padding: 0.2em 0.7em 0.2em 0.4em;
    border-radius: 2em;
    font-size: 0.8125em;
    font-variant-numeric: tabular-nums;
    line-height: 1.5;
    color: color-mix(in srgb, var(--_tone) 60%, var(--_text));
    background: color-mix(in srgb, var(--_tone) 15%, var(--_ground));
  }
  .emo-mood b {
    font-weight: 600;
  }
  .emo-error {
    color: color-mix(in srgb, var(--_negative) 65%, var(--_text));
    font-size: 0.8125em;
  }

  .emo-button,
  .emo-send,
  .emo-new-chat {
    display: inline-flex;
    flex: none;
    align-items: center;
    justify-content: center;
    gap: 0.35em;
    min-height: 2.75em;
    padding: 0 1em;
    border: 1px solid transparent;
    border-radius: calc(var(--_radius) * 0.7);
    font: inherit;
    font-size: 0.875em;
    font-weight: 600;
    cursor: pointer;
    color: var(--_on-accent);
    background: var(--_accent);
  }
  .emo-new-chat,
  .emo-button + .emo-button,
  :is([data-state='loading'], [data-state='checking']) .emo-button {
    color: var(--_text);
    background: var(--_ground);
    border-color: var(--_line);
  }
  :is(.emo-button, .emo-send, .emo-new-chat):hover {
    border-color: var(--_focus);
  }
`;
