//! Refuses a schema that would exhaust llguidance's stack, memory or time, or that nothing can check.
//!
//! llguidance recurses through every nested schema and `$ref`, and once more for each property of an
//! object. Where it merges a `$ref` with other keywords, it copies what that refers to.

use super::endless::refuse_endless;
use super::keywords::{SCHEMA_MAPS, SCHEMAS, item_schemas, refused, resolve};
use super::pattern::{Pattern, weight};
use emochat_core::limits::{SCHEMA_LEVELS, SCHEMA_PARTS, SCHEMA_PROPERTIES};
use emochat_core::{Result, ensure};
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet};

const TUPLE_ITEMS: usize = 2_000;
/// One pattern, both as it is written and with its least counts written out.
const PATTERN_BYTES: usize = 10_000;
const ALL_PATTERNS_BYTES: usize = 100_000;
const UNSUPPORTED: [&str; 4] =
    ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "unevaluatedProperties"];
const COMBINERS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];
/// Keywords that can stand beside a `$ref` without making llguidance merge it.
const ANNOTATIONS: [&str; 9] = [
    "$comment",
    "$defs",
    "$id",
    "$schema",
    "default",
    "definitions",
    "description",
    "examples",
    "title",
];

#[derive(Clone, Copy, Default)]
struct Extent {
    levels: usize,
    /// The schemas within it, once the references that are merged have been copied in.
    parts: usize,
    /// The same if every reference were.
    inlined_parts: usize,
    /// The first of the survey's open references that it leads back to.
    cycle: Option<usize>,
}

struct Survey<'a> {
    root: &'a Value,
    /// What each reference leads to. One that is open has no levels yet, which ends a cycle.
    targets: HashMap<&'a str, Extent>,
    /// The references that are being measured or lead back to one that is, each with its own levels.
    open: Vec<(&'a str, usize)>,
    /// The references that are part of a cycle.
    recursive: Vec<&'a str>,
    pattern_bytes: usize,
    property_names: HashSet<&'a str>,
    visited: usize,
}

pub(super) fn check(schema: &Value) -> Result<()> {
    let mut survey = Survey {
        root: schema,
        targets: HashMap::new(),
        open: Vec::new(),
        recursive: Vec::new(),
        pattern_bytes: 0,
        property_names: HashSet::new(),
        visited: 0,
    };
    survey.measure(schema, "", 0)?;
    ensure!(
        survey.property_names.len() <= SCHEMA_PROPERTIES,
        InvalidOption,
        "The schema names {} properties, and the limit is {SCHEMA_PROPERTIES}.",
        survey.property_names.len()
    );
    refuse_endless(schema, survey.recursive)
}

impl<'a> Survey<'a> {
    /// `above` is the number of levels that lead to `schema`, and `place` names it in an error.
    fn measure(&mut self, schema: &'a Value, place: &str, above: usize) -> Result<Extent> {
        self.visited += 1;
        check_extent(above + 1, self.visited)?;
        let mut extent = Extent { parts: 1, inlined_parts: 1, ..Extent::default() };
        let Some(keywords) = schema.as_object() else { return Ok(extent) };
        if item_schemas(schema).0.len() > TUPLE_ITEMS {
            return Err(refused(place, format_args!("a tuple may have {TUPLE_ITEMS} items")));
        }
        let mut add = |inner: Extent| {
            extent.cycle = extent.cycle.into_iter().chain(inner.cycle).min();
            extent.levels = extent.levels.max(inner.levels);
            extent.parts = extent.parts.saturating_add(inner.parts);
            extent.inlined_parts = extent.inlined_parts.saturating_add(inner.inlined_parts);
        };
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$defs" | "definitions", _) => {}
                ("$ref", Value::String(target)) => {
                    add(Extent { parts: 0, ..self.follow(target, place, above + 1)? });
                }
                ("pattern", Value::String(pattern)) => self.check_pattern(pattern, place)?,
                (keyword, _) if UNSUPPORTED.contains(&keyword) => {
                    return Err(refused(place, format_args!("{keyword} is not supported")));
                }
                ("required", Value::Array(names)) => {
                    self.property_names.extend(names.iter().filter_map(Value::as_str));
                }
                ("const" | "enum", _) => add(self.measure_constant(value)),
                (keyword, Value::Object(named)) if SCHEMA_MAPS.contains(&keyword) => {
                    for (name, inner) in named {
                        self.property_names.insert(name);
                        if keyword == "patternProperties" {
                            self.check_pattern(name, place)?;
                        }
                        add(self.measure(inner, name, above + 1)?);
                    }
                }
                (keyword, _) if SCHEMAS.contains(&keyword) => {
                    for inner in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
                    {
                        add(self.measure(inner, place, above + 1)?);
                    }
                }
                _ => {}
            }
        }
        // For "at least one" or "at most one", the object is written out once for each property.
        if schema["minProperties"] == 1 || schema["maxProperties"] == 1 {
            let parts = schema["properties"].as_object().map_or(0, Map::len).saturating_pow(2);
            add(Extent { parts, inlined_parts: parts, ..Extent::default() });
        }
        // The members of an `allOf` are merged one into the next, so each is a level.
        let members = schema["allOf"].as_array().map_or(0, Vec::len);
        extent.levels += members.max(1);
        if members > 1 || is_merged(keywords) {
            extent.parts = extent.inlined_parts;
        }
        check_extent(above + extent.levels, extent.parts)?;
        Ok(extent)
    }

    /// Finds cycles as Tarjan's algorithm does. llguidance may enter one anywhere and pass through all
    /// of it, so each of its references gets the levels of them all.
    fn follow(&mut self, reference: &'a str, place: &str, above: usize) -> Result<Extent> {
        if let Some(&known) = self.targets.get(reference) {
            return Ok(known);
        }
        let target = resolve(self.root, reference).ok_or_else(|| {
            refused(place, format_args!("the $ref {reference:?} leads to nothing within it"))
        })?;
        let index = self.open.len();
        self.open.push((reference, 0));
        self.targets.insert(reference, Extent { cycle: Some(index), ..Extent::default() });
        let extent = self.measure(target, place, above)?;
        self.open[index].1 = extent.levels;
        self.targets.insert(reference, Extent { levels: 0, ..extent });
        if extent.cycle.is_none_or(|first| first == index) {
            let members = self.open.split_off(index);
            let levels = members.iter().map(|(_, levels)| levels).sum();
            for (member, _) in members {
                self.targets.insert(member, Extent { levels, cycle: None, ..extent });
                self.recursive.extend(extent.cycle.map(|_| member));
            }
        }
        Ok(self.targets[reference])
    }

    fn check_pattern(&mut self, source: &str, place: &str) -> Result<()> {
        let too_long = || {
            let limits = format!("{PATTERN_BYTES} bytes each, and {ALL_PATTERNS_BYTES} together");
            refused(place, format_args!("its pattern is too long, as patterns may have {limits}"))
        };
        let bytes = weight(source);
        self.pattern_bytes += bytes;
        if bytes > PATTERN_BYTES || self.pattern_bytes > ALL_PATTERNS_BYTES {
            return Err(too_long());
        }
        let pattern = Pattern::parse(source).map_err(|cause| refused(place, cause))?;
        if pattern.forced_length() > PATTERN_BYTES { Err(too_long()) } else { Ok(()) }
    }

    /// The JSON reader has bounded a constant's depth.
    fn measure_constant(&mut self, value: &'a Value) -> Extent {
        let fields = value.as_object().into_iter().flatten();
        self.property_names.extend(fields.clone().map(|(name, _)| name.as_str()));
        let (mut levels, mut parts) = (0, 1);
        for inner in fields.map(|(_, inner)| inner).chain(value.as_array().into_iter().flatten()) {
            let inner = self.measure_constant(inner);
            (levels, parts) = (levels.max(inner.levels + 1), parts + inner.parts);
        }
        Extent { levels, parts, inlined_parts: parts, cycle: None }
    }
}

fn is_merged(keywords: &Map<String, Value>) -> bool {
    let has = |name: &str| keywords.contains_key(name);
    let constraints = keywords.keys().filter(|name| !ANNOTATIONS.contains(&name.as_str())).count();
    COMBINERS.into_iter().any(has) && constraints > 1
        || has("properties") && has("patternProperties")
}

fn check_extent(levels: usize, parts: usize) -> Result<()> {
    ensure!(
        levels <= SCHEMA_LEVELS,
        InvalidOption,
        "The schema is too deep: the limit is {SCHEMA_LEVELS} levels, counting each nested schema, $ref and member of an allOf."
    );
    ensure!(
        parts <= SCHEMA_PARTS,
        InvalidOption,
        "The schema is too large once its $refs are followed: the limit is {SCHEMA_PARTS} parts."
    );
    Ok(())
}
