/** Varied JSON Schemas from a seed, each with a request that suits it. */

const SUBJECTS = [
  ['a person', ['name', 'age', 'email', 'city', 'hobbies', 'address', 'active']],
  ['a product', ['title', 'price', 'sku', 'tags', 'in_stock', 'size', 'maker']],
  ['a support ticket', ['summary', 'priority', 'opened', 'customer', 'steps', 'resolved', 'code']],
  ['a recipe', ['dish', 'minutes', 'ingredients', 'vegetarian', 'rating', 'origin', 'note']],
  ['一家餐厅', ['名称', '评分', '菜品', '地址', '营业中', '电话', '类型']],
];
const LEAVES = [
  { type: 'string' },
  { type: 'string', minLength: 3, maxLength: 12 },
  { type: 'string', pattern: '^[A-Z]{2,3}-[0-9]{3}$' },
  { type: 'string', pattern: '^[一-龥]{2,6}$' },
  { type: 'string', format: 'date' },
  { type: 'string', format: 'date-time' },
  { type: 'string', format: 'uuid' },
  { type: 'string', format: 'email' },
  { type: ['string', 'null'] },
  { enum: ['low', 'medium', 'high'] },
  { enum: ['川菜', '粤菜', '湘菜 "辣"'] },
  { enum: [1, true, null, 'other'] },
  { const: 'fixed' },
  { type: 'boolean' },
  { type: 'integer' },
  { type: 'integer', minimum: 18, maximum: 65 },
  { type: 'integer', minimum: -40, maximum: -3 },
  { type: 'integer', minimum: 10, maximum: 90, multipleOf: 5 },
  { type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 1 },
  { type: 'number', minimum: 2.5, maximum: 999.99 },
];

/** @type {(seed: number) => { request: string, schema: object }} */
export function generatedSchema(seed) {
  let state = seed * 7919 + 1;
  const below = (bound) => Math.floor(((state = (state * 48271) % 2147483647) / 2147483647) * bound);
  const pick = (list) => list[below(list.length)];
  const [subject, names] = SUBJECTS[seed % SUBJECTS.length];
  const $defs = {};

  function object(depth) {
    const keys = [...new Set(Array.from({ length: 2 + below(3) }, () => pick(names)))];
    const properties = Object.fromEntries(keys.map((key) => [key, value(depth - 1)]));
    const closed = below(2) === 0 && { additionalProperties: false };
    return { type: 'object', properties, required: keys.filter(() => below(4) > 0), ...closed };
  }

  function value(depth) {
    const kinds = [
      () => object(depth),
      () => ({ type: 'array', items: value(depth - 1) }),
      () => ({ type: 'array', items: value(depth - 1), minItems: 1 + below(2), maxItems: 3 }),
      () => ({ type: 'array', prefixItems: [pick(LEAVES), pick(LEAVES)], items: false, minItems: 2 }),
      () => ({ anyOf: [value(depth - 1), { type: 'null' }] }),
      () => {
        const part = value(depth - 1);
        const name = `part${Object.keys($defs).length}`;
        $defs[name] = part;
        return { $ref: `#/$defs/${name}` };
      },
    ];
    return depth > 0 && below(2) === 0 ? pick(kinds)() : pick(LEAVES);
  }

  const schema = object(3);
  const request = /^\w/.test(subject) ? `Make up ${subject}.` : `请虚构${subject}。`;
  return { request, schema: Object.keys($defs).length > 0 ? { ...schema, $defs } : schema };
}
