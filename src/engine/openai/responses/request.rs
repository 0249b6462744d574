//! Rewrites a request for a response as one for a chat completion.

use super::recent;
use emochat_core::limits::{HISTORY_MESSAGES, TEXT_BYTES, check};
use emochat_openai::{Fields, Refusal};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Refusal>;

fn bad_input(message: String) -> Refusal {
    Refusal::new("invalid_input", message, Some("input"))
}

fn message(role: &str, content: Value) -> Value {
    json!({ "role": role, "content": content })
}

/// A tool, a choice of one or a call to one has its fields under `function` in a chat completion.
fn nested(mut function: Value) -> Value {
    if let Some(fields) = function.as_object_mut() {
        fields.retain(|name, _| {
            matches!(&**name, "name" | "description" | "parameters" | "arguments")
        });
    }
    json!({ "type": "function", "function": function })
}

pub(in crate::openai) fn as_chat_request(fields: &mut Fields) -> Result<()> {
    for name in ["previous_response_id", "conversation", "prompt", "background"] {
        if fields.optional::<Value>(name)?.is_some_and(|value| value != false) {
            let message =
                format!("\"{name}\" is not supported. Send the whole conversation as \"input\".");
            return Err(Refusal::new("invalid_option", message, Some(name)));
        }
    }
    let mut messages = messages(fields.required("input")?)?;
    if let Some(instructions) = fields.optional("instructions")? {
        messages.insert(0, message("system", instructions));
    }
    let mut format = fields.optional::<Value>("text")?.unwrap_or_default()["format"].clone();
    if format.is_object() {
        format = json!({ "type": format["type"], "json_schema": format });
    }
    let tools = fields.optional::<Vec<Value>>("tools")?.unwrap_or_default();
    let choice = fields.optional::<Value>("tool_choice")?.unwrap_or_default();
    let max_tokens = fields.optional("max_output_tokens")?.unwrap_or_default();
    for (name, value) in [
        ("messages", messages.into()),
        ("response_format", format),
        ("tools", tools.into_iter().map(nested).collect()),
        ("tool_choice", if choice.is_object() { nested(choice) } else { choice }),
        ("max_tokens", max_tokens),
    ] {
        fields.0.insert(name.into(), value);
    }
    Ok(())
}

fn messages(input: Value) -> Result<Vec<Value>> {
    let Value::Array(items) = input else { return Ok(vec![message("user", input)]) };
    check(items.len(), HISTORY_MESSAGES, "items in the input")?;
    let (mut messages, mut recalled_bytes) = (Vec::<Value>::new(), 0);
    for item in items {
        let usual = if item["role"].is_null() { "item_reference" } else { "message" };
        match item["type"].as_str().unwrap_or(usual) {
            "message" => messages.push(item),
            "function_call_output" => messages.push(message("tool", item["output"].clone())),
            "function_call" => {
                // The calls of one turn, and any words before them, are one message.
                let last = messages.pop_if(|last| last["role"] == "assistant");
                let mut turn = last.unwrap_or_else(|| message("assistant", Value::Null));
                match &mut turn["tool_calls"] {
                    Value::Array(calls) => calls.push(nested(item)),
                    none => *none = vec![nested(item)].into(),
                }
                messages.push(turn);
            }
            "item_reference" => {
                let id = &item["id"];
                let text = id.as_str().and_then(recent::find).ok_or_else(|| {
                    bad_input(format!(
                        "The item {id} is not among the latest replies. Send its content: the AI SDK does with providerOptions: {{ openai: {{ store: false }} }}."
                    ))
                })?;
                recalled_bytes += text.len();
                check(recalled_bytes, TEXT_BYTES, "bytes in the messages")?;
                messages.push(message("assistant", text.into()));
            }
            "reasoning" => {}
            kind => {
                return Err(bad_input(format!("An item of the type {kind:?} is not supported.")));
            }
        }
    }
    Ok(messages)
}
