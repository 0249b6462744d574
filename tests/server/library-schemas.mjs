// What Zod and Pydantic write for their ordinary types, and keywords that are checked on the finished value.
import { readFileSync } from 'node:fs';
import { z } from 'zod';

const Tree = z.object({ name: z.enum(['a']), get children() { return z.array(Tree); } });
const tagged = (kind) => z.object({ kind: z.literal(kind) });

export const ZOD = {
  email: z.email(),
  'email of a length': z.email().max(254),
  // This is the pattern of z.email() up to Zod 4.1.
  'email with lookaheads': z.email({ pattern: /^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z]{2,}$/ }),
  password: z.string().regex(/^(?=.*\d)(?=.*[A-Z])[a-zA-Z\d]{4,8}$/),
  uuid: z.uuid(),
  cuid2: z.cuid2(),
  ulid: z.ulid(),
  emoji: z.emoji(),
  base64: z.base64(),
  e164: z.e164(),
  ipv4: z.ipv4(),
  ipv6: z.ipv6(),
  cidrv4: z.cidrv4(),
  hostname: z.hostname(),
  datetime: z.iso.datetime(),
  date: z.iso.date(),
  time: z.iso.time(),
  duration: z.iso.duration(),
  affixes: z.string().startsWith('a-').endsWith('b').max(9),
  lowercase: z.string().lowercase().max(9),
  record: z.record(z.string(), z.int()),
  'record by enum': z.record(z.enum(['a', 'b']), z.boolean()),
  'partial record': z.partialRecord(z.enum(['a', 'b']), z.boolean()),
  'record by pattern': z.record(z.string().regex(/^[a-z]{2}$/), z.boolean()),
  'record by length': z.record(z.string().min(2).max(3), z.boolean()),
  tuple: z.tuple([z.boolean(), z.int()]),
  float32: z.float32(),
  float64: z.float64(),
  never: z.object({ a: z.never().optional() }),
  'discriminated union': z.discriminatedUnion('kind', [tagged('a'), tagged('b')]),
  tree: Tree,
};

/** pydantic-schemas.py wrote these, with Pydantic 2.13. */
const PYDANTIC = JSON.parse(readFileSync(new URL('pydantic-schemas.json', import.meta.url), 'utf8'));

const bit = { enum: [0, 1] };
const flags = { type: 'object', properties: { a: bit, b: bit, c: bit } };

/** The grammar holds none of these whole, so a model with random weights breaks each now and then. */
export const CHECKED = {
  uniqueItems: { type: 'array', items: bit, minItems: 2, maxItems: 2, uniqueItems: true },
  contains: { type: 'array', items: bit, minItems: 1, maxItems: 2, contains: { const: 1 } },
  not: { ...bit, not: { const: 0 } },
  oneOf: { oneOf: [{ enum: [0, 1] }, { enum: [1, 2] }] },
  if: { ...flags, required: ['a', 'b'], additionalProperties: false, if: { properties: { a: { const: 1 } } }, then: { properties: { b: { const: 1 } } }, else: { properties: { b: { const: 0 } } } },
  dependentRequired: { ...flags, additionalProperties: false, dependentRequired: { a: ['b'], b: ['c'], c: ['a'] } },
  minProperties: { ...flags, additionalProperties: false, minProperties: 2 },
  lookahead: { type: 'string', pattern: '^(?!a)[ab]$' },
  lookbehind: { type: 'string', pattern: '^[ab](?<=a)c$' },
  'word boundary': { type: 'string', pattern: '^a\\b[a-]$' },
};

const named = (library, schemas) => Object.entries(schemas).map(([name, schema]) => [`${library} ${name}`, schema]);

export const WRITTEN = Object.fromEntries([
  ...named('Zod', ZOD).map(([name, type]) => [name, z.toJSONSchema(type)]),
  ...named('Pydantic', PYDANTIC),
  ['url', { type: 'string', format: 'url' }],
  ['email of a length', { type: 'string', format: 'email', maxLength: 254 }],
  ['short email', { type: 'string', format: 'email', maxLength: 20 }],
]);
