//! Makes a well-formed schema from any bytes, each of which is one choice.

use serde_json::{Map, Value, json};

const MOST_LEVELS: usize = 4;
const NAMES: [&str; 4] = ["a", "b", "ab", "好\""];
const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];
const COUNTS: [u64; 8] = [0, 1, 2, 3, 9, 300, 1 << 32, u64::MAX];
const NUMBERS: [f64; 10] = [0.0, 1.0, -1.0, 0.1, 2.5, -0.07, 12.0, 1e-9, 9.3e18, -1e300];
const FORMATS: [&str; 8] = ["date", "time", "email", "url", "uri", "uuid4", "byte", "other"];
const PATTERNS: [&str; 7] = ["^a", "b$", "^[ab]{2}$", "^(?!a)", "^(?=.*1)\\w+$", "\\bb", ""];
const REFERENCES: [&str; 4] = ["#", "#/$defs/a", "#/$defs/b", "#/properties/a"];

/// What a keyword takes.
#[derive(Clone, Copy)]
enum Takes {
    OneOf(&'static [&'static str]),
    SomeOf(&'static [&'static str]),
    Count,
    Number,
    Flag,
    Constant,
    Constants,
    Schema,
    Schemas,
    SchemasNamed(&'static [&'static str]),
}

const KEYWORDS: &[(&[&str], Takes)] = &[
    (&["type"], Takes::OneOf(&TYPES)),
    (&["type"], Takes::SomeOf(&TYPES)),
    (&["required"], Takes::SomeOf(&NAMES)),
    (&["format"], Takes::OneOf(&FORMATS)),
    (&["pattern"], Takes::OneOf(&PATTERNS)),
    (&["$ref"], Takes::OneOf(&REFERENCES)),
    (&["minLength", "minItems", "minProperties", "minContains"], Takes::Count),
    (&["maxLength", "maxItems", "maxProperties", "maxContains"], Takes::Count),
    (&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], Takes::Number),
    (&["uniqueItems", "x-quote", "additionalProperties", "items"], Takes::Flag),
    (&["const"], Takes::Constant),
    (&["enum"], Takes::Constants),
    (&["items", "additionalProperties", "propertyNames", "contains"], Takes::Schema),
    (&["not", "if", "then", "else"], Takes::Schema),
    (&["anyOf", "oneOf", "allOf", "prefixItems"], Takes::Schemas),
    (&["properties", "$defs", "dependentSchemas"], Takes::SchemasNamed(&NAMES)),
    (&["patternProperties"], Takes::SchemasNamed(&PATTERNS)),
];

pub struct SchemaMaker<'a> {
    choices: std::slice::Iter<'a, u8>,
    level: usize,
}

impl<'a> SchemaMaker<'a> {
    pub fn new(choices: &'a [u8]) -> Self {
        Self { choices: choices.iter(), level: 0 }
    }

    /// Once the bytes have run out, every choice is the first.
    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[usize::from(*self.choices.next().unwrap_or(&0)) % among.len()]
    }

    fn few<T>(&mut self, counts: &[usize], mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = if self.level < MOST_LEVELS { self.pick(counts) } else { counts[0] };
        self.level += 1;
        let made = (0..count).map(|_| make(self)).collect();
        self.level -= 1;
        made
    }

    pub fn schema(&mut self) -> Value {
        Map::from_iter(self.few(&[0, 1, 2, 3, 4, 5], Self::keyword)).into()
    }

    pub fn constant(&mut self) -> Value {
        match self.pick(&TYPES) {
            "object" => {
                Value::from_iter(self.few(&[0, 1, 2], |own| (own.pick(&NAMES), own.constant())))
            }
            "array" => self.few(&[0, 1, 2], Self::constant).into(),
            "string" => self.pick(&NAMES).into(),
            "integer" => self.pick(&COUNTS).into(),
            "number" => self.pick(&NUMBERS).into(),
            "boolean" => self.pick(&[false, true]).into(),
            _ => json!(null),
        }
    }

    fn keyword(&mut self) -> (String, Value) {
        let (names, takes) = self.pick(KEYWORDS);
        let (name, some) = (self.pick(names), [1, 2, 3]);
        let value = match takes {
            Takes::OneOf(words) => self.pick(words).into(),
            Takes::SomeOf(words) => self.few(&some, |own| own.pick(words)).into(),
            Takes::Count => self.pick(&COUNTS).into(),
            Takes::Number => self.pick(&NUMBERS).into(),
            Takes::Flag => self.pick(&[false, true]).into(),
            Takes::Constant => self.constant(),
            Takes::Constants => self.few(&some, Self::constant).into(),
            Takes::Schema => self.schema(),
            Takes::Schemas => self.few(&some, Self::schema).into(),
            Takes::SchemasNamed(keys) => {
                Value::from_iter(self.few(&some, |own| (own.pick(keys), own.schema())))
            }
        };
        (name.into(), value)
    }
}

/// A schema of each type, with bytes to spare for more keywords.
pub fn seeds() -> Vec<Vec<u8>> {
    (0..7).map(|kind| [1, 0, 0, kind].into_iter().chain(1..60).collect()).collect()
}
