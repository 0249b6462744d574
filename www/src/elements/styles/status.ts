import { css } from './css.js';

export const STATUS = css`
  .emo-status {
    display: grid;
    grid-template-columns: 1fr auto;
    align-items: center;
    gap: 0.15em 1em;
    padding: 0.75em 1em;
    border-radius: calc(var(--_radius) * 0.75);
    line-height: 1.4;
    color: var(--_text);
    background: color-mix(in srgb, var(--_accent) 9%, var(--_ground));
  }
  .emo-status[data-state='failed'] {
    --_accent: var(--_text);
    --_on-accent: var(--_ground);
  }
  .emo-status:where([data-state='failed']) {
    background: color-mix(in srgb, var(--_negative) 11%, var(--_ground));
  }
  .emo-status > * {
    grid-column: 1 / -1;
  }
  .emo-status:is([data-state='checking'], [data-state='loading']) > * {
    grid-column: 1;
  }
  .emo-status:is([data-state='checking'], [data-state='loading']) > .emo-choices {
    grid-area: 1 / 2 / 4;
  }
  .emo-choices {
    display: flex;
    flex-wrap: wrap;
    gap: 0.5em;
  }
  .emo-choices > .emo-button {
    flex: 0 1 auto;
  }
  .emo-status-title {
    font-size: 0.875em;
    font-weight: 600;
  }
  .emo-status-detail {
    margin-bottom: 0.4em;
    font-size: 0.8125em;
    font-variant-numeric: tabular-nums;
    overflow-wrap: anywhere;
    color: var(--_muted);
  }
  .emo-progress {
    appearance: none;
    width: 100%;
    height: 0.375em;
    border: 0;
    border-radius: 1em;
    overflow: hidden;
    background: var(--_line);
  }
  .emo-progress::-webkit-progress-bar {
    background: none;
  }
  .emo-progress::-webkit-progress-value {
    background: var(--_accent);
    border-radius: 1em;
  }
  .emo-progress:not(:indeterminate)::-moz-progress-bar {
    background: var(--_accent);
  }
  .emo-progress:indeterminate::-moz-progress-bar {
    background: none;
  }
`;
