//! Rewrites a caller's schema into the one that llguidance compiles.

use super::formats::format;
use super::keywords::{Keywords, list, refused, resolve, walk};
use super::pattern::Pattern;
use super::quotation::MARKER;
use emochat_core::{Result, ensure};
use serde_json::{Value, json};

const QUOTE: &str = "x-quote";
/// These constrain nothing, but llguidance would merge them with a `$ref` beside them, or change
/// its reading of the others by them.
const DROPPED: [&str; 5] = ["$schema", "deprecated", "discriminator", "example", "nullable"];
/// These are left to the validator.
const CHECKED: [&str; 11] = [
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "if",
    "maxContains",
    "minContains",
    "not",
    "then",
    "uniqueItems",
];
/// The largest whole number that every reader of JSON takes exactly.
const SAFE_INTEGER: i64 = (1 << 53) - 1;
/// A limit on a count that is above this stands for none.
const LARGE_COUNT: f64 = 1e6;
/// How many bytes of schemas may be copied to give each of a record's keys its own.
const COPIED_BYTES: usize = 1 << 18;

pub(super) struct Prepared {
    pub schema: Value,
    pub has_quotes: bool,
    /// Whether it allows values that the caller's schema does not.
    pub is_loose: bool,
}

struct Rewriter<'a> {
    root: &'a Value,
    is_loose: bool,
    bytes_to_copy: usize,
}

pub(super) fn prepare(root: &Value) -> Result<Prepared> {
    let mut schema = if *root == true { json!({}) } else { root.clone() };
    ensure!(schema.is_object(), InvalidOption, "A schema must be an object that some value fits.");
    // The grammar takes a `oneOf` for an `anyOf`, also where only a `$ref` leads.
    let is_loose = root.to_string().contains("\"oneOf\"");
    let mut rewriter = Rewriter { root, is_loose, bytes_to_copy: COPIED_BYTES };
    let (mut has_quotes, mut combines) = (false, false);
    walk(&mut schema, "", &mut |keywords, place| {
        combines |= combines_objects(keywords);
        if keywords.shift_remove(QUOTE).is_some_and(|marked| marked == true) {
            has_quotes = true;
            mark_quotation(keywords, place)?;
        }
        rewriter.rewrite(keywords);
        Ok(())
    })?;
    // Where schemas are combined, closing one of them would change what the others allow.
    if !combines {
        walk(&mut schema, "", &mut |keywords, _| {
            close_object(keywords);
            Ok(())
        })?;
    }
    Ok(Prepared { schema, has_quotes, is_loose: rewriter.is_loose })
}

fn members(keywords: &Keywords) -> &[Value] {
    keywords.get("allOf").map_or(&[], list)
}

fn is_pattern(schema: &Value) -> bool {
    schema["pattern"].is_string()
}

fn combines_objects(keywords: &Keywords) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| keywords.contains_key(*name));
    has(&["if", "dependencies", "dependentRequired", "dependentSchemas"])
        || !members(keywords).iter().all(is_pattern)
        || has(&["anyOf", "oneOf", "$ref"]) && has(&["properties", "required"])
}

impl Rewriter<'_> {
    fn rewrite(&mut self, keywords: &mut Keywords) {
        // This is how Zod writes `never`.
        if keywords.get("not").is_some_and(|inner| *inner == json!({})) {
            keywords.insert("enum".into(), json!([]));
        }
        keywords.retain(|keyword, value| {
            let is_count = matches!(&**keyword, "maxLength" | "maxItems" | "maxProperties");
            let is_checked =
                CHECKED.contains(&&**keyword) || is_count && value.as_f64() > Some(LARGE_COUNT);
            self.is_loose |= is_checked;
            !is_checked && !DROPPED.contains(&&**keyword)
        });
        narrow_range(keywords);
        self.hold_string(keywords);
        if let Some(names) = keywords.shift_remove("propertyNames") {
            self.hold_names(keywords, &names);
        }
    }

    /// Turns the format and the pattern into what llguidance knows.
    fn hold_string(&mut self, keywords: &mut Keywords) {
        let own = keywords.get("pattern").and_then(Value::as_str);
        let mut patterns = own.map_or_else(Vec::new, |own| self.plain_patterns(own));
        if let Some(name) = keywords.get("format").and_then(Value::as_str) {
            // Zod has dozens of formats of its own, and writes out each as a pattern.
            let has_pattern = own.is_some() || members(keywords).iter().any(is_pattern);
            let is_string = |own: &Value| *own == "string" || list(own).contains(&"string".into());
            let says_nothing = has_pattern || !keywords.get("type").is_none_or(is_string);
            if let Some(format) = format(name).or(says_nothing.then(Default::default)) {
                patterns.extend(format.pattern);
                match format.built_in {
                    Some(name) => keywords.insert("format".into(), name.into()),
                    None => keywords.shift_remove("format"),
                };
            }
        }
        let mut patterns = patterns.into_iter();
        keywords.extend(patterns.next().map(|first| ("pattern".into(), first.into())));
        for pattern in patterns {
            if let Value::Array(members) = keywords.entry("allOf").or_insert(json!([])) {
                members.push(json!({ "pattern": pattern }));
            }
        }
    }

    /// At least one pattern. One that cannot be read stays, since it may be in a definition that
    /// nothing uses.
    fn plain_patterns(&mut self, source: &str) -> Vec<String> {
        let loosened = Pattern::parse(source).ok().and_then(|pattern| pattern.loosened());
        self.is_loose |= loosened.is_some();
        loosened.unwrap_or_else(|| vec![source.into()])
    }

    /// Holds a record's keys by `properties` or `patternProperties`, where it has neither yet.
    fn hold_names(&mut self, keywords: &mut Keywords, names: &Value) {
        if *names == json!({ "type": "string" }) {
            return;
        }
        self.is_loose = true;
        let names = names["$ref"].as_str().and_then(|own| resolve(self.root, own)).unwrap_or(names);
        if keywords.contains_key("properties") || keywords.contains_key("patternProperties") {
            return;
        }
        let values = keywords.get("additionalProperties").cloned().unwrap_or(true.into());
        let listed = names.get("const").map_or(list(&names["enum"]), std::slice::from_ref);
        if listed.is_empty() {
            let Some(pattern) = self.pattern_of_names(names) else { return };
            keywords.insert("patternProperties".into(), json!({ pattern: values }));
        } else {
            let bytes = listed.len().saturating_mul(values.to_string().len());
            let Some(left) = self.bytes_to_copy.checked_sub(bytes) else { return };
            self.bytes_to_copy = left;
            let property = |name: &Value| Some((name.as_str()?.to_owned(), values.clone()));
            keywords.insert("properties".into(), listed.iter().filter_map(property).collect());
        }
        keywords.insert("additionalProperties".into(), false.into());
    }

    fn pattern_of_names(&mut self, names: &Value) -> Option<String> {
        if let Some(own) = names["pattern"].as_str() {
            return self.plain_patterns(own).into_iter().next();
        }
        let (least, most) = (names["minLength"].as_u64(), names["maxLength"].as_u64());
        least.or(most)?;
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        Some(format!(r"^[\s\S]{{{},{most}}}$", least.unwrap_or(0)))
    }
}

/// Brings the bounds of 64-bit integers and of floats within what llguidance can write out.
fn narrow_range(keywords: &mut Keywords) {
    for (name, sign) in
        [("minimum", -1), ("exclusiveMinimum", -1), ("maximum", 1), ("exclusiveMaximum", 1)]
    {
        if let Some(bound) = keywords.get_mut(name)
            && bound.as_f64().is_some_and(|own| own * sign as f64 > SAFE_INTEGER as f64)
        {
            *bound = (sign * SAFE_INTEGER).into();
        }
    }
}

/// Forbids extra properties. A small model that may add keys of its own goes on inventing them.
fn close_object(keywords: &mut Keywords) {
    let Some(Value::Object(properties)) = keywords.get("properties") else { return };
    let required = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
    let wants_others = properties.is_empty()
        || required.filter_map(Value::as_str).any(|name| !properties.contains_key(name))
        || ["patternProperties", "minProperties", "enum", "const"]
            .iter()
            .any(|name| keywords.contains_key(*name));
    if !wants_others {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
}

fn mark_quotation(keywords: &mut Keywords, place: &str) -> Result<()> {
    let is_in_the_way = |name: &&str| {
        keywords.get(*name).is_some_and(|value| *name != "minLength" || value.as_u64() > Some(1))
    };
    let obstacle =
        ["pattern", "format", "enum", "const", "minLength"].into_iter().find(is_in_the_way);
    if let Some(obstacle) = obstacle {
        return Err(refused(place, format_args!("{QUOTE} does not go together with {obstacle}")));
    }
    let types = keywords.entry("type").or_insert("string".into());
    let is_string = *types == "string"
        || types.as_array().is_some_and(|types| types.contains(&"string".into()));
    if !is_string {
        let advice = "For a list of quotations, put it in \"items\"";
        return Err(refused(place, format_args!("{QUOTE} is for strings. {advice}")));
    }
    keywords.insert("pattern".into(), format!("^{MARKER}[\\s\\S]+$").into());
    if let Some(most) = keywords.get("maxLength").and_then(Value::as_u64) {
        keywords["maxLength"] = most.saturating_add(1).into();
    }
    Ok(())
}
