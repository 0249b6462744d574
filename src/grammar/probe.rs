//! Tries one schema at a time on llguidance, with a vocabulary of single bytes.

use super::keywords::{Keywords, walk};
use super::parser::{factory, parser};
use emochat_core::Result;
use llguidance::ParserFactory;
use llguidance::toktrie::ApproximateTokEnv;
use serde_json::{Value, json};

/// What llguidance may fail to hold together with the rest, in the order to give it up.
const DISPENSABLE: [&str; 6] =
    ["maxLength", "minLength", "allOf", "multipleOf", "maxProperties", "minProperties"];
/// The other keywords that can be at fault in a schema by itself.
const ESSENTIAL: [&str; 9] = [
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maximum",
    "minItems",
    "minimum",
    "pattern",
    "patternProperties",
];
/// This bounds the time that a schema takes to be refused.
const MOST_TRIES: usize = 1_000;

pub(super) struct Probe(ParserFactory);

/// The schema without the schemas within it, or `None` if nothing in it can be at fault.
fn by_itself(keywords: &Keywords) -> Option<Keywords> {
    let can_fail = |name: &str| DISPENSABLE.contains(&name) || ESSENTIAL.contains(&name);
    let is_pattern =
        |member: &Value| member.as_object().is_some_and(|own| own.keys().eq(["pattern"]));
    let own = |(name, value): (&String, &Value)| {
        let value = match (name.as_str(), value) {
            ("allOf", Value::Array(members)) if !members.iter().all(is_pattern) => return None,
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.keys().map(|name| (name.clone(), true)).collect()
            }
            ("additionalProperties", _) => (*value != false).into(),
            (name, _) if can_fail(name) || matches!(name, "type" | "required") => value.clone(),
            _ => return None,
        };
        Some((name.clone(), value))
    };
    keywords.keys().any(|name| can_fail(name)).then(|| keywords.iter().filter_map(own).collect())
}

impl Probe {
    pub fn new() -> Result<Self> {
        factory(&ApproximateTokEnv::single_byte_env(), &[]).map(Self)
    }

    /// Drops from each schema within `schema` what llguidance cannot hold and the validator can check.
    /// Returns the place and the cause of each fault that is left.
    pub fn loosen(&self, schema: &mut Value) -> Result<Vec<(String, String)>> {
        let (mut faults, mut tries) = (Vec::new(), 0);
        walk(schema, "", &mut |keywords, place| {
            let Some(mut alone) = by_itself(keywords) else { return Ok(()) };
            while tries < MOST_TRIES {
                tries += 1;
                let Err(cause) = parser(&self.0, alone.clone().into()) else { break };
                let cause = cause.to_string();
                // A schema that nothing fits is held as it is.
                let dropped = DISPENSABLE.into_iter().find(|name| alone.contains_key(*name));
                let Some(name) = dropped.filter(|_| !cause.starts_with("Unsatisfiable")) else {
                    faults.push((place.to_owned(), cause));
                    break;
                };
                alone.shift_remove(name);
                keywords.shift_remove(name);
            }
            Ok(())
        })?;
        Ok(faults)
    }

    /// Whether `text` has one of llguidance's own formats.
    pub fn has_format(&self, format: &str, text: &str) -> bool {
        let bytes = Vec::from_iter(json!(text).to_string().bytes().map(u32::from));
        parser(&self.0, json!({ "type": "string", "format": format })).is_ok_and(|mut parser| {
            parser.validate_tokens(&bytes).is_ok_and(|count| count == bytes.len())
        })
    }
}
