//! Refuses a recursive schema that no finite value fits.

use super::keywords::{item_schemas, list, refused, resolve};
use emochat_core::Result;
use serde_json::Value;
use std::collections::BTreeSet;

/// `recursive` holds the references that are part of a cycle.
pub(super) fn refuse_endless(root: &Value, mut recursive: Vec<&str>) -> Result<()> {
    loop {
        let is_endless = |reference: &&str| {
            resolve(root, reference).is_some_and(|target| !can_end(target, &recursive))
        };
        let endless: Vec<&str> = recursive.iter().copied().filter(is_endless).collect();
        match endless.first() {
            None => return Ok(()),
            Some(first) if endless.len() == recursive.len() => {
                let advice = "Make the reference optional, or allow null in its place";
                let cause = format_args!("every value of {first:?} must hold another. {advice}");
                return Err(refused("", cause));
            }
            _ => recursive = endless,
        }
    }
}

/// Whether some value of `schema` needs none of the `endless` references.
fn can_end(schema: &Value, endless: &[&str]) -> bool {
    let ends = |inner: &Value| can_end(inner, endless);
    let ends_as_its_type = match schema["type"].as_str() {
        Some("object") => {
            let required =
                BTreeSet::from_iter(list(&schema["required"]).iter().flat_map(Value::as_str));
            required.into_iter().all(|name| ends(&schema["properties"][name]))
        }
        Some("array") => {
            let (first, rest) = item_schemas(schema);
            let least = schema["minItems"].as_f64().unwrap_or(0.0) as usize;
            first.iter().chain([rest]).take(least).all(ends)
        }
        _ => true,
    };
    let has_way_out = |branches: &Value| branches.as_array().is_none_or(|own| own.iter().any(ends));
    ends_as_its_type
        && schema["$ref"].as_str().is_none_or(|reference| !endless.contains(&reference))
        && list(&schema["allOf"]).iter().all(ends)
        && has_way_out(&schema["anyOf"])
        && has_way_out(&schema["oneOf"])
}
