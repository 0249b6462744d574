//! Checks a finished value against the caller's whole schema.

use super::formats::format;
use super::keywords::{item_schemas, list, refused, resolve};
use super::parser::on_deep_stack;
use super::pattern::Pattern;
use super::probe::Probe;
use emochat_core::{Error, Result, error};
use serde_json::{Map, Value};
use std::collections::HashMap;

/// These bound the time and the stack, whatever a schema's branches and cycles multiply to.
const MOST_STEPS: usize = 5_000_000;
const MOST_LEVELS: usize = 500;
/// A format's check compiles a grammar, which takes about as long as this many steps.
const FORMAT_STEPS: usize = 2_000;

/// Why a check has ended early.
enum Stop {
    /// `path` leads from the part at fault out to the whole value.
    Invalid {
        keyword: String,
        path: Vec<String>,
    },
    Failed(Error),
}

type Checked<T = ()> = std::result::Result<T, Stop>;

struct Validator<'a> {
    root: &'a Value,
    probe: &'a Probe,
    patterns: HashMap<String, Pattern>,
    steps: usize,
    /// Each schema that is being checked, with its value.
    entered: Vec<(*const Value, *const Value)>,
}

pub(super) fn validate(root: &Value, value: &Value, probe: &Probe) -> Result<()> {
    let checked = on_deep_stack(|| {
        let (patterns, entered) = Default::default();
        Validator { root, probe, patterns, steps: MOST_STEPS, entered }.check(root, value)
    })?;
    checked.map_err(|stop| match stop {
        Stop::Failed(error) => error,
        Stop::Invalid { keyword, path } => {
            let place = String::from_iter(path.iter().rev().map(|name| format!("/{name}")));
            let place = if path.is_empty() { place } else { format!(" at {place}") };
            error!(
                BadOutput,
                "The model's JSON breaks the schema's {keyword}{place}, which can be checked only at the end."
            )
        }
    })
}

fn too_costly() -> Stop {
    Stop::Failed(refused("", "checking a value against it takes too long"))
}

fn invalid(keyword: &str) -> Stop {
    Stop::Invalid { keyword: keyword.into(), path: Vec::new() }
}

/// Equality as JSON Schema has it, in which 1 and 1.0 are the same.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(name, a)| other.get(name).is_some_and(|b| is_same(a, b)))
        }
        _ => one == other,
    }
}

fn has_type(value: &Value, kind: &Value) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(own) => {
            kind == "number"
                || kind == "integer" && own.as_f64().is_some_and(|own| own.fract() == 0.0)
        }
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

/// Whether `value` is within the keyword's `bound`. It is if the keyword is no bound on its type.
fn is_within(schema: &Value, keyword: &str, bound: f64, value: &Value) -> bool {
    let number = value.as_f64();
    let (size, is_least) = match keyword {
        "minimum" | "exclusiveMinimum" => (number, true),
        "maximum" | "exclusiveMaximum" => (number, false),
        "multipleOf" => {
            let is_whole = |ratio: f64| (ratio - ratio.round()).abs() < 1e-9;
            return number.is_none_or(|own| is_whole(own / bound));
        }
        _ => {
            let count = match (keyword, value) {
                ("minLength" | "maxLength", Value::String(own)) => own.chars().count(),
                ("minItems" | "maxItems", Value::Array(own)) => own.len(),
                ("minProperties" | "maxProperties", Value::Object(own)) => own.len(),
                _ => return true,
            };
            (Some(count as f64), keyword.starts_with("min"))
        }
    };
    let is_exclusive = match keyword {
        // Draft 4 has flags in place of the exclusive bounds.
        "minimum" => schema["exclusiveMinimum"] == true,
        "maximum" => schema["exclusiveMaximum"] == true,
        _ => keyword.starts_with("exclusive"),
    };
    size.is_none_or(|own| if own == bound { !is_exclusive } else { (own > bound) == is_least })
}

impl Validator<'_> {
    fn spend(&mut self, steps: usize) -> Checked {
        self.steps = self.steps.checked_sub(steps).ok_or_else(too_costly)?;
        Ok(())
    }

    fn check(&mut self, schema: &Value, value: &Value) -> Checked {
        let pair = (std::ptr::from_ref(schema), std::ptr::from_ref(value));
        // A reference that comes back to the same value proves nothing about it.
        if *schema == false || self.entered.contains(&pair) {
            return Err(invalid("false"));
        }
        if self.entered.len() == MOST_LEVELS {
            return Err(too_costly());
        }
        self.entered.push(pair);
        let checked = schema.as_object().into_iter().flatten().try_for_each(|(keyword, own)| {
            self.spend(1 + list(own).len())?;
            self.holds(schema, keyword, own, value)?.then_some(()).ok_or_else(|| invalid(keyword))
        });
        self.entered.pop();
        checked
    }

    /// Checks a property or an item, which an error calls `name`.
    fn check_part(&mut self, schema: &Value, value: &Value, name: impl ToString) -> Checked {
        let mut checked = self.spend(1).and_then(|()| self.check(schema, value));
        if let Err(Stop::Invalid { path, .. }) = &mut checked {
            path.push(name.to_string());
        }
        checked
    }

    /// How many of the pairs of a schema and a value fit.
    fn count<'v>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'v Value, &'v Value)>,
    ) -> Checked<usize> {
        pairs.into_iter().try_fold(0, |count, (schema, value)| match self.check(schema, value) {
            Ok(()) => Ok(count + 1),
            Err(Stop::Invalid { .. }) => Ok(count),
            Err(failed) => Err(failed),
        })
    }

    /// Whether one keyword of `schema`, whose value is `own`, holds. A fault further in is an error.
    fn holds(
        &mut self,
        schema: &Value,
        keyword: &str,
        own: &Value,
        value: &Value,
    ) -> Checked<bool> {
        let branches = list(own).iter().map(|branch| (branch, value));
        match (keyword, own, value) {
            ("type", ..) => {
                return Ok(has_type(value, own) || list(own).iter().any(|own| has_type(value, own)));
            }
            ("const", ..) => return Ok(is_same(own, value)),
            ("enum", ..) => return Ok(list(own).iter().any(|own| is_same(own, value))),
            ("anyOf", ..) => return Ok(self.count(branches)? > 0),
            ("oneOf", ..) => return Ok(self.count(branches)? == 1),
            ("not", ..) => return Ok(self.count([(own, value)])? == 0),
            ("allOf", ..) => list(own).iter().try_for_each(|member| self.check(member, value))?,
            ("if", ..) => {
                let branch = if self.count([(own, value)])? == 1 { "then" } else { "else" };
                self.check(&schema[branch], value)?;
            }
            ("$ref", Value::String(reference), _) => {
                self.check(resolve(self.root, reference).unwrap_or(&Value::Bool(false)), value)?;
            }
            (_, Value::Number(bound), _) => {
                return Ok(bound.as_f64().is_none_or(|own| is_within(schema, keyword, own, value)));
            }
            ("pattern", Value::String(source), Value::String(text)) => {
                return self.finds(source, text);
            }
            ("format", Value::String(name), Value::String(text)) => {
                return self.has_format(name, text);
            }
            (_, _, Value::Array(items)) => return self.holds_for_list(schema, keyword, items),
            (_, _, Value::Object(fields)) => {
                return self.holds_for_object(schema, keyword, value, fields);
            }
            _ => {}
        }
        Ok(true)
    }

    fn holds_for_list(&mut self, schema: &Value, keyword: &str, items: &[Value]) -> Checked<bool> {
        let own = &schema[keyword];
        match keyword {
            "uniqueItems" if *own == true => {
                self.spend(items.len().saturating_pow(2) / 2)?;
                let is_new = |(at, item)| !items[..at].iter().any(|other| is_same(item, other));
                return Ok(items.iter().enumerate().all(is_new));
            }
            "contains" => {
                let count = self.count(items.iter().map(|item| (own, item)))? as u64;
                let (least, most) =
                    (schema["minContains"].as_u64(), schema["maxContains"].as_u64());
                return Ok((least.unwrap_or(1)..=most.unwrap_or(u64::MAX)).contains(&count));
            }
            // One of the two keywords checks the items for both.
            "prefixItems" if !schema["items"].is_null() => {}
            "items" | "prefixItems" => {
                let (first, rest) = item_schemas(schema);
                for (index, item) in items.iter().enumerate() {
                    self.check_part(first.get(index).unwrap_or(rest), item, index)?;
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn holds_for_object(
        &mut self,
        schema: &Value,
        keyword: &str,
        value: &Value,
        fields: &Map<String, Value>,
    ) -> Checked<bool> {
        let own = &schema[keyword];
        let has_all = |names: &Value| {
            list(names).iter().filter_map(Value::as_str).all(|name| fields.contains_key(name))
        };
        if keyword == "required" {
            return Ok(has_all(own));
        }
        for (name, field) in fields {
            match keyword {
                "properties" => self.check_part(&own[name], field, name)?,
                "propertyNames" => self.check_part(own, &name.as_str().into(), name)?,
                "patternProperties" => {
                    for inner in self.matching(own, name)? {
                        self.check_part(inner, field, name)?;
                    }
                }
                "additionalProperties" => {
                    let is_listed = schema["properties"].get(name).is_some();
                    if !is_listed && self.matching(&schema["patternProperties"], name)?.is_empty() {
                        self.check_part(own, field, name)?;
                    }
                }
                "dependencies" | "dependentRequired" | "dependentSchemas" => {
                    if !has_all(&own[name]) {
                        return Ok(false);
                    }
                    self.check(&own[name], value)?;
                }
                _ => break,
            }
        }
        Ok(true)
    }

    /// The schemas of a `patternProperties` that apply to the property `name`.
    fn matching<'v>(&mut self, by_pattern: &'v Value, name: &str) -> Checked<Vec<&'v Value>> {
        let mut schemas = Vec::new();
        for (pattern, schema) in by_pattern.as_object().into_iter().flatten() {
            schemas.extend(self.finds(pattern, name)?.then_some(schema));
        }
        Ok(schemas)
    }

    fn finds(&mut self, source: &str, text: &str) -> Checked<bool> {
        if !self.patterns.contains_key(source) {
            let pattern = Pattern::parse(source).map_err(|own| Stop::Failed(refused("", own)))?;
            self.patterns.insert(source.into(), pattern);
        }
        self.patterns[source].is_found_in(text, &mut self.steps).ok_or_else(too_costly)
    }

    /// As the specification has it, a format that is not known holds for any text.
    fn has_format(&mut self, name: &str, text: &str) -> Checked<bool> {
        let format = format(name).unwrap_or_default();
        if let Some(name) = format.built_in {
            self.spend(FORMAT_STEPS)?;
            if !self.probe.has_format(name, text) {
                return Ok(false);
            }
        }
        format.pattern.map_or(Ok(true), |pattern| self.finds(&pattern, text))
    }
}
