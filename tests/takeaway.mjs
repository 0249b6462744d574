// Reviews of a takeaway, for the tests of aspects and themes. A row's `themes` has those that it belongs to.
import { fileURLToPath } from 'node:url';
import { readTable } from '../bench/sentiment/rows.mjs';

export const TAKEAWAY = fileURLToPath(new URL('takeaway.tsv', import.meta.url));
export const ROWS = readTable(TAKEAWAY);
export const REVIEWS = ROWS.map(({ review }) => review);
export const ASPECTS = ['food', 'delivery', 'price'];

export const CHINESE_REVIEWS = [
  '送餐太慢了，等了两个小时',
  '卷饼很好吃，就是送餐太慢',
  '送餐速度太慢',
  '卷饼真好吃',
  '',
  '卷饼味道不错！',
  '请问周二开门吗？',
  '配送太慢了。',
];
