//! A call to a tool, as `{"name": …, "arguments": …}`.
//!
//! A tool's schema is compiled only once the model has written its name, so that the others cost
//! nothing and cannot fail the request.

use super::compiler::{Grammar, Vocabulary};
use super::keywords::list;
use super::parser::stuck;
use emochat_core::{Error, Result};
use serde_json::{Value, json};

pub(super) struct Call {
    tools: Value,
    /// What quotations are taken from.
    pub input: String,
    /// The tokens up to the end of the name.
    tokens: Vec<u32>,
    name: Option<Value>,
}

fn call_schema(name: Value, arguments: Value) -> Value {
    json!({
        "type": "object",
        "properties": { "name": name, "arguments": arguments },
        "required": ["name", "arguments"],
        "additionalProperties": false,
    })
}

fn arguments_schema(mut parameters: Value) -> Value {
    let is_empty =
        parameters["properties"] == json!({}) && parameters["additionalProperties"].is_null();
    if is_empty || parameters.is_null() {
        parameters = json!({ "const": {} });
    }
    if let Some(keywords) = parameters.as_object_mut() {
        keywords.entry("type").or_insert("object".into());
    }
    parameters
}

/// Points each `$ref` to where its target stands within the call's schema.
fn rebase(schema: &mut Value) {
    if let Some(Value::String(target)) = schema.get_mut("$ref")
        && let Some(path) = target.strip_prefix('#')
    {
        *target = format!("#/properties/arguments{}", path.trim_end_matches('/'));
    }
    match schema {
        Value::Object(keywords) => keywords.values_mut().for_each(rebase),
        Value::Array(items) => items.iter_mut().for_each(rebase),
        _ => {}
    }
}

impl Call {
    pub fn new(tools: Value, input: &str) -> Self {
        Self { tools, input: input.into(), tokens: Vec::new(), name: None }
    }

    fn functions(&self) -> impl Iterator<Item = &Value> {
        list(&self.tools).iter().map(|tool| &tool["function"])
    }

    /// The grammar to follow until the name is known.
    pub fn opening(&self, vocabulary: &Vocabulary) -> Result<Grammar> {
        let names = Vec::from_iter(self.functions().map(|function| &function["name"]));
        vocabulary.grammar(call_schema(json!({ "enum": names }), true.into()), &|schema| schema)
    }

    /// If `token` ends the name, this gives that tool's grammar, at the same place in the reply.
    pub fn advance(&mut self, vocabulary: &Vocabulary, token: u32) -> Option<Result<Grammar>> {
        if self.name.is_some() {
            return None;
        }
        self.tokens.push(token);
        let text = vocabulary.factory.tok_env().tok_trie().decode(&self.tokens);
        let rest = text.strip_prefix(br#"{"name": "#)?;
        let name: Value = serde_json::Deserializer::from_slice(rest).into_iter().next()?.ok()?;
        let function = self.functions().find(|function| function["name"] == name)?;
        let schema = arguments_schema(function["parameters"].clone());
        let grammar = vocabulary.grammar(schema, &|mut arguments| {
            rebase(&mut arguments);
            call_schema(json!({ "const": name }), arguments)
        });
        self.name = Some(name);
        Some(grammar.map_err(|error| self.named(error)).and_then(|mut grammar| {
            grammar.parser.consume_tokens(&self.tokens).map_err(stuck)?;
            Ok(grammar)
        }))
    }

    /// Adds the tool's name to an error.
    pub fn named(&self, error: Error) -> Error {
        let name = self.name.as_ref().unwrap_or(&Value::Null);
        Error::new(error.code(), format!("The call to the tool {name} failed. {error}"))
    }
}
