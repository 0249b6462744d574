//! The structure of a JSON Schema: which keywords hold schemas, and where references lead.

use emochat_core::{Error, Result, error};
use serde_json::{Map, Value};
use std::fmt::Display;

/// The keywords whose value is an object of schemas.
pub(super) const SCHEMA_MAPS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// The keywords whose value is a schema or a list of schemas.
pub(super) const SCHEMAS: [&str; 13] = [
    "items",
    "prefixItems",
    "additionalItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
];

pub(super) type Keywords = Map<String, Value>;
/// It gets a schema, and the name of the nearest property or definition that holds it.
type Visitor<'a> = dyn FnMut(&mut Keywords, &str) -> Result<()> + 'a;

/// Calls `visit` on each schema within `schema`, outermost first.
pub(super) fn walk(schema: &mut Value, place: &str, visit: &mut Visitor) -> Result<()> {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().try_for_each(|each| walk(each, place, visit)),
        Value::Object(keywords) => {
            visit(keywords, place)?;
            keywords.iter_mut().try_for_each(|(keyword, value)| match value {
                Value::Object(named) if SCHEMA_MAPS.contains(&keyword.as_str()) => {
                    named.iter_mut().try_for_each(|(name, each)| walk(each, name, visit))
                }
                _ if SCHEMAS.contains(&keyword.as_str()) => walk(value, place, visit),
                _ => Ok(()),
            })
        }
        _ => Ok(()),
    }
}

/// The items of a list. Any other value has none.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The schemas of a list's first items, and the schema of the rest, as any draft spells them.
pub(super) fn item_schemas(schema: &Value) -> (&[Value], &Value) {
    match &schema["items"] {
        Value::Array(first) => (first, &schema["additionalItems"]),
        rest => (list(&schema["prefixItems"]), rest),
    }
}

/// Resolves a `$ref` the way llguidance does, with no unescaping.
pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    if matches!(reference, "#" | "#/") {
        return Some(root);
    }
    reference.strip_prefix("#/")?.split('/').try_fold(root, |outer, name| match outer {
        Value::Array(items) => items.get(name.parse::<usize>().ok()?),
        _ => outer.get(name),
    })
}

/// `place` is a property or a definition, or is empty for the schema as a whole.
pub(super) fn refused(place: &str, cause: impl Display) -> Error {
    match place {
        "" => error!(InvalidOption, "The schema cannot be enforced: {cause}."),
        _ => error!(InvalidOption, "The schema of {place:?} cannot be enforced: {cause}."),
    }
}
