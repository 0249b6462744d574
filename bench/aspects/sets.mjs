/** The sets that aspects are scored on. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../paths.mjs';
import { readTable } from '../sentiment/rows.mjs';

/**
 * @typedef {{ aspect: string, label: string, span?: number[] }} Mark A span is in code points.
 * @typedef {{ aspects: string[], rows: { text: string, marks: Mark[] }[] }} Scored
 */

const LABELS = { '+': 'positive', '=': 'neutral', '-': 'negative' };
const MAMS = ['food', 'service', 'staff', 'price', 'ambience', 'menu', 'place', 'miscellaneous'];

/** ASAP's keys, as a user would type them. */
const ASAP = {
  dish_look: '菜品外观',
  dish_portion: '分量',
  dish_recommendation: '推荐程度',
  dish_taste: '口味',
  environment_cleaness: '卫生',
  environment_decoration: '装修',
  environment_noise: '噪音',
  environment_space: '就餐空间',
  location_distance_from_business_district: '离商圈远近',
  location_easy_to_find: '是否好找',
  location_traffic: '交通',
  price_cost_effective: '性价比',
  price_discount: '折扣优惠',
  price_level: '价格',
  service_parking_convenience: '停车',
  service_serving_speed: '上菜速度',
  service_wait_time: '排队时间',
  service_waiters_attitude: '服务态度',
};

/** A table whose column `aspects` holds `key=label` pairs. @type {(path: string, names: Record<string, string>) => Scored} */
function published(path, names) {
  const mark = (pair) => ({ aspect: names[pair.split('=')[0]], label: pair.split('=')[1] });
  const rows = readTable(path).map(({ text, aspects }) => ({ text, marks: aspects.split(',').filter(Boolean).map(mark) }));
  return { aspects: Object.values(names), rows };
}

/** Our marks on public texts, which a file names by hash. Each aspect is asked by its first name. @type {(folder: string, file: string) => Scored} */
function heldOut(folder, file) {
  const marked = readFileSync(join(ROOT, 'bench/aspects/held-out', `${file}.txt`), 'utf8');
  const names = Object.fromEntries([...marked.matchAll(/^# (\w+): (.+?) \|/gm)].map(([, key, name]) => [key, name]));
  const hashed = ({ text }) => [createHash('sha256').update(text).digest('hex').slice(0, 10), text];
  const texts = new Map(readTable(join(folder, `${file.split('.')[0]}.tsv`)).map(hashed));
  const mark = ([, key, sign, start, end]) => ({ aspect: names[key], label: LABELS[sign], span: [Number(start), Number(end)] });
  const row = ([, hash, marks]) => ({ text: texts.get(hash), marks: [...marks.matchAll(/(\w+)([+=-]) (\d+)-(\d+)/g)].map(mark) });
  return { aspects: Object.values(names), rows: [...marked.matchAll(/^([0-9a-f]{10})(.*)$/gm)].map(row) };
}

/** @type {(folder: string) => [string, Scored][]} */
export const sets = (folder) => [
  ['MAMS dev', published(join(folder, 'mams_dev.tsv'), Object.fromEntries(MAMS.map((key) => [key, key])))],
  ['ASAP', published(join(folder, 'asap_zh.tsv'), ASAP)],
  ['electronics', heldOut(folder, 'cr.electronics')],
  ['shampoo', heldOut(folder, 'shop_zh.shampoo')],
  ['films', heldOut(folder, 'sst2_dev.films')],
];
