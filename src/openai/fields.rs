//! The fields of a request's JSON object.

use super::refusal::Refusal;
use emochat_core::from_json;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

type Result<T> = std::result::Result<T, Refusal>;

pub struct Fields(pub Map<String, Value>);

impl Fields {
    pub fn parse(body: Vec<u8>) -> Result<Self> {
        serde_json::from_slice(&replace_lone_surrogates(body)).map(Self).map_err(|error| {
            let message =
                format!(r#"The body must be a JSON object such as {{"text": "…"}}: {error}"#);
            Refusal::new("invalid_input", message, None)
        })
    }

    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let missing = || {
            Refusal::new(
                "invalid_input",
                format!("The body has no \"{name}\". Add that field."),
                Some(name),
            )
        };
        self.take(name, "invalid_input")?.ok_or_else(missing)
    }

    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.take(name, "invalid_option")
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str, code: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| {
            Refusal::new(code, format!("\"{name}\" is wrong: {error}"), Some(name))
        })
    }

    /// The remaining fields as options, where null stands for a field left out.
    pub fn into_options<T: DeserializeOwned>(mut self) -> Result<T> {
        self.0.retain(|_, value| !value.is_null());
        Ok(from_json(&Value::Object(self.0), "options")?)
    }
}

/// Replaces each lone surrogate escape with U+FFFD, as the browser does. JavaScript makes them when
/// it cuts a text inside an emoji, and serde refuses them.
fn replace_lone_surrogates(mut json: Vec<u8>) -> Vec<u8> {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match unit_at(&json, at) {
            Some(0xd800..0xdc00) if matches!(unit_at(&json, at + 6), Some(0xdc00..0xe000)) => 12,
            Some(0xd800..0xe000) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ => 1 + usize::from(json[at] == b'\\'),
        };
    }
    json
}
