//! The list of models. It has one, which answers to any name.

use serde_json::{Value, json};

pub fn model(name: &str) -> Value {
    json!({ "id": name, "object": "model", "created": 0, "owned_by": "emochat" })
}

pub fn models(name: &str) -> Value {
    json!({ "object": "list", "data": [model(name)] })
}
