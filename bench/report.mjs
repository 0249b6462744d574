// Tables go to standard output as Markdown, and progress to standard error.
import { median } from './sampling.mjs';

/** @param {string} message */
export function progress(message) {
  console.error(`[${(performance.now() / 1000).toFixed(0).padStart(4)} s] ${message}`);
}

/** Three significant digits, and every digit before the point. @param {number} value */
export function figure(value) {
  return Math.abs(value) >= 99.95 ? Math.round(value).toLocaleString('en') : value.toPrecision(3);
}

/** The median, half the range as a share of it, and the number of samples. @param {number[]} samples */
export function summary(samples) {
  if (samples.length === 0) return 'not run';
  const middle = median(samples);
  const spread = (Math.max(...samples) - Math.min(...samples)) / 2 / middle;
  return `${figure(middle)}${samples.length > 1 ? ` ±${Math.round(100 * spread)}%` : ''} (${samples.length})`;
}

/** @param {number} value */
export const times = (value) => `${value.toFixed(2)}x`;

/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

/** @param {number} threads */
export const threadCount = (threads) => (threads === 1 ? '1 thread' : `${threads} threads`);

/** @type {(title: string, header: string[], rows: string[][]) => void} */
export function printTable(title, header, rows) {
  const widths = header.map((_, column) => Math.max(3, ...[header, ...rows].map((row) => row[column].length)));
  /** @param {string[]} cells */
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  console.log([`### ${title}`, '', ...[header, rule, ...rows].map(line), ''].join('\n'));
}
