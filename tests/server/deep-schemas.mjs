// Schemas that drive the grammar compiler's recursion, at the limits and past them.

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const ref = (at) => ({ $ref: `#/$defs/d${at}` });
const object = (properties) => ({ type: 'object', properties });
const fields = (count) => Object.fromEntries(times(count, (at) => [`p${at}`, { type: 'null' }]));

/** `link` makes each definition from a reference to the next. */
function chain(links, link, last = { type: 'string', pattern: '^a' }) {
  const definitions = [...times(links, (at) => link(ref(at + 1))), last];
  return { $defs: Object.fromEntries(definitions.map((schema, at) => [`d${at}`, schema])), ...ref(0) };
}

const nested = (levels, inner) => (levels === 0 ? inner : { properties: { a: nested(levels - 1, inner) } });

/** Each cycle is short when it is entered by `items`. By `prefixItems`, one path leads through them all. */
function cycles(count) {
  const pair = (at) => [
    [`d${2 * at}`, { items: ref(2 * at + 1), prefixItems: at > 0 ? [ref(2 * at - 1)] : [] }],
    [`d${2 * at + 1}`, { items: ref(2 * at) }],
  ];
  return { $defs: Object.fromEntries(times(count, pair).flat()), items: { anyOf: times(count, (at) => ref(2 * at)) }, prefixItems: [ref(2 * count - 1)] };
}

/** Each is compiled, so with one token to spend it ends in `out_of_tokens`. */
export const SERVED = {
  objects: chain(127, (next) => object({ a: next })),
  arrays: chain(127, (next) => ({ type: 'array', items: next, minItems: 1 })),
  'objects without a type': { ...chain(5, (next) => nested(49, next)), type: 'object', required: ['a'] },
  references: chain(250, (next) => next, object(fields(1))),
  unions: chain(120, (next) => ({ anyOf: [next, object(fields(1))] }), object(fields(1))),
  properties: { ...object(fields(2000)), required: Object.keys(fields(2000)) },
  'properties at the bottom': chain(125, (next) => object({ p0: next }), { type: 'object', required: Object.keys(fields(2000)) }),
  'a tree': { ...object({ name: { type: 'string' }, children: { type: 'array', items: { $ref: '#' } } }), required: ['name'] },
};

/** Each is refused with `invalid_option`, and a message that matches. */
export const REFUSED = {
  objects: [chain(2000, (next) => object({ a: next })), /too deep.*256/],
  references: [chain(20_000, (next) => next), /too deep/],
  unions: [chain(5000, (next) => ({ anyOf: [next, { type: 'null' }] })), /too deep/],
  intersections: [{ allOf: times(12_000, () => ({ type: 'string', pattern: 'a' })) }, /too deep/],
  doubling: [chain(60, (next) => ({ allOf: [next, next] })), /too large/],
  properties: [{ type: 'object', required: times(50_000, String) }, /50000 properties.*2000/],
  choices: [{ ...object(fields(2000)), minProperties: 1 }, /too large/],
  groups: [{ type: 'string', pattern: `${'('.repeat(50_000)}a${')'.repeat(50_000)}` }, /pattern is too long/],
  'nested groups': [{ type: 'string', pattern: `${'('.repeat(4000)}a${')'.repeat(4000)}` }, /pattern cannot be read.*nest/],
  repetitions: [object({ code: { type: 'string', pattern: '^((a{1000}){1000}){1000}$' } }), /"code".*pattern is too long/],
  patterns: [{ anyOf: times(200, (at) => ({ pattern: `${at}${'\\p{L}'.repeat(200)}` })) }, /pattern is too long/],
  tuple: [{ type: 'array', prefixItems: times(150_000, () => true) }, /tuple may have 2000/],
  tuples: [{ anyOf: times(22, (at) => ({ type: 'array', prefixItems: [{ const: at }, ...times(1999, () => true)] })) }, /too big/],
  cycles: [cycles(3000), /too deep/],
  endless: [{ ...object({ next: { $ref: '#' } }), required: ['next'] }, /"#" must hold another/],
  itself: [{ $ref: '#' }, /must hold another/],
  brackets: ['['.repeat(100_000), /recursion limit/],
};
