//! Schemas, which are compiled, followed to a value, and checked against one.

use super::schema_maker::SchemaMaker;
use super::support::{fixture, lines, text};
use emochat_core::ErrorCode;
use emochat_grammar::{Compiler, Matcher};
use serde_json::{Map, Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

/// What quotations are taken from.
const MESSAGE: &str = "Mira said \"好\" twice.";
/// The tokens are the 256 bytes, and then the end.
const END: u32 = 256;
const MOST_TOKENS: usize = 150;
/// Half of the tokens are among these, so that a value ends soon and has something in it.
const LIKELY: &[u8] = b"\"]}ab01";

thread_local!(static COMPILER: Compiler = {
    Compiler::new(&Vec::from_iter(0..=u8::MAX), &Vec::from_iter(0..=256)).expect("bytes")
});

/// Writes a value from tokens that are allowed. The same `seed` picks the same ones.
fn write_value(matcher: &mut Matcher, seed: &str) -> Option<String> {
    let (mut random, mut json) = (DefaultHasher::new(), Vec::new());
    seed.hash(&mut random);
    while !matcher.is_complete() {
        json.len().hash(&mut random);
        let (roll, mask) = (random.finish() as usize, matcher.mask().ok()?);
        matcher.forced();
        let is_allowed = |&token: &u32| mask[token as usize / 32] >> (token % 32) & 1 == 1;
        let likely = LIKELY.iter().map(|&byte| byte.into()).chain([END]).filter(is_allowed);
        let mut tokens = Vec::from_iter(likely.filter(|_| roll.is_multiple_of(2)));
        if tokens.is_empty() {
            tokens.extend((0..=END).filter(is_allowed));
        }
        let token = tokens[(roll / 2).checked_rem(tokens.len())?];
        let Ok(byte) = u8::try_from(token) else { break };
        matcher.advance(token).ok().filter(|()| json.len() < MOST_TOKENS)?;
        json.push(byte);
    }
    Some(String::from_utf8(json).expect("a grammar allows only text"))
}

/// Whatever the grammar writes and its check lets through must pass the validator, which here reads
/// the whole schema. `other` goes to the validator alone.
fn exercise(schema: &Value, other: &str) -> bool {
    let compile = |schema: &Value| COMPILER.with(|own| own.compile(&schema.to_string(), MESSAGE));
    let Ok(mut matcher) = compile(schema) else { return false };
    let written = write_value(&mut matcher, other).filter(|json| matcher.check(json).is_ok());
    // This keyword constrains nothing, but it makes the validator run.
    let mut checked = schema.as_object().cloned().unwrap_or_default();
    checked.entry("uniqueItems").or_insert(false.into());
    let Ok(validator) = compile(&checked.into()) else { return true };
    let _ = validator.check(other);
    if let Some(json) = written
        && let Err(error) = validator.check(&json)
    {
        assert!(error.code() != ErrorCode::BadOutput, "{schema} gave {json}: {error}");
    }
    true
}

fn call_tool(parameters: &Value, seed: &str) {
    let tools = json!([{ "function": { "name": "a", "parameters": parameters } }]).to_string();
    let mut matcher = COMPILER.with(|own| own.compile_call(&tools, MESSAGE)).expect("a name");
    if let Some(json) = write_value(&mut matcher, seed) {
        let _ = matcher.check(&json);
    }
}

/// A schema, a line break, and a value.
pub fn written(input: &[u8]) -> bool {
    let [schema, value] = lines(input).map(text);
    serde_json::from_str(&schema).is_ok_and(|schema| {
        call_tool(&schema, &value);
        exercise(&schema, &value)
    })
}

pub fn written_seeds() -> Vec<Vec<u8>> {
    let schemas: Map<String, Value> =
        serde_json::from_slice(&fixture("../server/pydantic-schemas.json")).expect("JSON");
    let record = json!({
        "type": "object",
        "propertyNames": { "pattern": "^[a-z]+$" },
        "additionalProperties": { "anyOf": [{ "$ref": "#" }, { "x-quote": true, "maxLength": 9 }] },
    });
    let seed = |schema: &Value| format!("{schema}\n{{\"a\": [1.5, \"b\"]}}").into_bytes();
    schemas.values().chain([&record]).map(seed).collect()
}

/// Bytes that choose a schema's keywords. Changes to JSON's text seldom leave it JSON.
pub fn made(input: &[u8]) -> bool {
    let mut maker = SchemaMaker::new(input);
    let (schema, value) = (maker.schema(), maker.constant().to_string());
    if input.len().is_multiple_of(4) {
        call_tool(&schema, &value);
    }
    exercise(&schema, &value)
}

/// A pattern, a line break, and a text.
pub fn pattern(input: &[u8]) -> bool {
    let [pattern, text] = lines(input).map(text);
    exercise(&json!({ "type": "string", "pattern": pattern }), &json!(text).to_string())
}

pub fn pattern_seeds() -> Vec<Vec<u8>> {
    [
        "^(?!\\.)(?!.*\\.\\.)[\\w.+-]{1,9}@[a-z]+$\na.b@c",
        "^(?=.*\\d)(?=[^]{2,})\\S+?(?<!x)$\n好1",
        "(?i)\\bab|(?<=a)[\\d\\u4e00-\\u9fff[]\\B\nAB a12",
        "^(?:\\p{Lu}\\x41|(?<name>\\s)*|$){2}\nÉA",
    ]
    .map(Vec::from)
    .into()
}
