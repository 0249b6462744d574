//! From a request for a chat completion to a call.

use super::messages::{Message, Role};
use crate::options::{CallOptions, ToolUse};
use crate::queue::Task;
use emochat_openai::{Fields, Refusal};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Refusal>;

fn refuse<T>(param: &str, problem: &str) -> Result<T> {
    Err(Refusal::new("invalid_option", format!("\"{param}\" {problem}"), Some(param)))
}

pub(super) fn read_completion(mut fields: Fields) -> Result<(Task, CallOptions)> {
    // Hints such as `user` or `metadata` are ignored. These three are refused, because they ask for
    // another kind of answer.
    for (name, harmless) in [("n", json!(1)), ("functions", json!([])), ("logprobs", json!(false))]
    {
        if fields.optional::<Value>(name)?.is_some_and(|value| value != harmless) {
            return refuse(name, "is not supported. Leave it out.");
        }
    }
    let mut options = sampling(&mut fields)?;
    options.schema = schema(&mut fields)?;

    let (system, mut messages): (Vec<Message>, _) = fields
        .required::<Vec<Message>>("messages")?
        .into_iter()
        .partition(|own| own.role == Role::System);
    let system =
        (!system.is_empty()).then(|| Vec::from_iter(system.iter().map(Message::text)).join("\n\n"));
    let asked = messages.iter().rfind(|own| own.role == Role::User);
    let Some(text) = asked
        .filter(|_| messages.last().is_some_and(|last| last.role != Role::Assistant))
        .map(Message::text)
    else {
        let message =
            "\"messages\" must end with a message from the user, or with a tool's result.";
        return Err(Refusal::new("invalid_input", message, Some("messages")));
    };
    let tooling = tools(&mut fields)?;
    if tooling.may_call() || messages.iter().any(Message::is_about_tools) {
        let messages = messages.iter().map(Message::for_template).collect();
        options.tooling = Some(ToolUse { system, messages, ..tooling });
    } else {
        messages.pop();
        let role = |own: &Message| {
            if own.role == Role::User {
                emochat_core::Role::User
            } else {
                emochat_core::Role::Assistant
            }
        };
        options.history =
            messages.iter().map(|own| emochat_core::Message::new(role(own), own.text())).collect();
        options.system = system;
    }
    Ok((Task::Chat(text), options))
}

fn sampling(fields: &mut Fields) -> Result<CallOptions> {
    if let Some(stop) = fields.0.get_mut("stop").filter(|stop| stop.is_string()) {
        *stop = json!([stop.take()]);
    }
    // Clients of other servers send -1 when they have no limit of their own, and for top_k also 0.
    let mut limit = |name, least| -> Result<_> {
        Ok(fields
            .optional::<i64>(name)?
            .filter(|&own| own >= least)
            .map(|own| own.min(u32::MAX.into()) as usize))
    };
    let (top_k, max_tokens) =
        (limit("top_k", 1)?, limit("max_completion_tokens", 0)?.or(limit("max_tokens", 0)?));
    let seed = match fields.optional::<serde_json::Number>("seed")? {
        None => None,
        Some(seed) if seed.is_f64() => return refuse("seed", "must be a whole number."),
        Some(seed) => seed.as_u64().or(seed.as_i64().map(i64::cast_unsigned)),
    };
    Ok(CallOptions {
        // With no limit, a reply may fill the context.
        max_tokens: max_tokens.or(Some(u32::MAX as usize)),
        top_k,
        seed,
        stream: fields.optional("stream")?.unwrap_or(false),
        temperature: fields.optional("temperature")?,
        top_p: fields.optional("top_p")?,
        presence_penalty: fields.optional("presence_penalty")?,
        frequency_penalty: fields.optional("frequency_penalty")?,
        stop: fields.optional("stop")?.unwrap_or_default(),
        adapter: fields.optional("adapter")?,
        session: fields.optional("session")?,
        priority: fields.optional("priority")?.unwrap_or_default(),
        deadline_ms: fields.optional("deadline_ms")?,
        ..CallOptions::default()
    })
}

fn schema(fields: &mut Fields) -> Result<Option<Value>> {
    let Some(mut format) = fields.optional::<Value>("response_format")? else { return Ok(None) };
    let schema = format.pointer_mut("/json_schema/schema").map(Value::take);
    match (format["type"].as_str(), schema) {
        (Some("text"), _) => Ok(None),
        (Some("json_object"), _) => Ok(Some(json!({ "type": "object" }))),
        (Some("json_schema"), Some(schema @ Value::Object(_))) => Ok(Some(schema)),
        _ => refuse(
            "response_format",
            "must have the type text, json_object, or json_schema with a schema.",
        ),
    }
}

/// Reads the request's tools, and keeps only those that `tool_choice` allows.
fn tools(fields: &mut Fields) -> Result<ToolUse> {
    let mut tools: Vec<Value> = fields.optional("tools")?.unwrap_or_default();
    let is_function = |tool: &Value| {
        let function = &tool["function"];
        function["name"].is_string()
            && matches!(function["parameters"], Value::Null | Value::Object(_))
    };
    if !tools.iter().all(is_function) {
        return refuse(
            "tools",
            "must be functions, each with a name and with a schema as its parameters.",
        );
    }
    // These would cost the model tokens, and change what a reference within the schema means.
    for parameters in
        tools.iter_mut().filter_map(|tool| tool["function"].get_mut("parameters")?.as_object_mut())
    {
        parameters.retain(|keyword, _| keyword != "$schema" && keyword != "$id");
    }
    let choice: Value = fields.optional("tool_choice")?.unwrap_or(json!("auto"));
    match (choice.as_str(), &choice["function"]["name"]) {
        (Some("auto" | "required"), _) => {}
        (Some("none"), _) => tools.clear(),
        (_, name @ Value::String(_)) => tools.retain(|tool| tool["function"]["name"] == *name),
        _ => {
            return refuse(
                "tool_choice",
                "must be auto, none, required, or a function by its name.",
            );
        }
    }
    let must_call = choice != "auto" && choice != "none";
    if must_call && tools.is_empty() {
        return refuse("tool_choice", "asks for a tool that is not among \"tools\".");
    }
    let in_parallel = fields.optional("parallel_tool_calls")?.unwrap_or(true) && choice.is_string();
    Ok(ToolUse { tools, must_call, in_parallel, ..ToolUse::default() })
}
