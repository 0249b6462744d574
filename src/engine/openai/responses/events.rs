//! From a call's events to a response, whole or as a stream of events.

use super::recent;
use crate::inference::{FinishReason, Reply, ToolCall};
use emochat_openai::{Fields, Refusal};
use serde_json::{Map, Value, json};

/// A response repeats these fields of its request.
const ECHOED: [&str; 10] = [
    "instructions",
    "max_output_tokens",
    "metadata",
    "parallel_tool_calls",
    "store",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_p",
];
const BLANK: &str = r#"{"object":"response","status":"in_progress","error":null,"incomplete_details":null,"output":[],"usage":null,"parallel_tool_calls":true,"store":true,"tool_choice":"auto","tools":[]}"#;

pub(in crate::openai) struct ResponseWriter {
    id: u64,
    response: Value,
    /// The events that have not been taken yet.
    events: Vec<Value>,
    sequence_number: usize,
    has_message: bool,
}

/// One function builds every object here, which keeps the browser's engine small.
fn with<const N: usize>(object: Value, fields: [(&str, Value); N]) -> Value {
    fn add(mut object: Value, fields: &mut [(&str, Value)]) -> Value {
        fields.iter_mut().for_each(|(name, value)| object[*name] = value.take());
        object
    }
    add(object, &mut { fields })
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    with(Map::new().into(), fields)
}

fn text_part(text: &str) -> Value {
    object([("type", "output_text".into()), ("text", text.into()), ("annotations", json!([]))])
}

impl ResponseWriter {
    pub fn new(id: u64, created: u64, model: &str, request: &Fields) -> Self {
        let blank = serde_json::from_str(BLANK).unwrap_or_default();
        let name = format!("resp_{id:016x}");
        let mut response = with(
            blank,
            [("id", name.into()), ("created_at", created.into()), ("model", model.into())],
        );
        for name in ECHOED {
            if let Some(value) = request.0.get(name).filter(|value| !value.is_null()) {
                response[name] = value.clone();
            }
        }
        Self { id, response, events: Vec::new(), sequence_number: 0, has_message: false }
    }

    pub fn take_events(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }

    pub fn begin(&mut self) {
        self.report("created");
        self.report("in_progress");
    }

    pub fn write(&mut self, text: &str) {
        if !std::mem::replace(&mut self.has_message, true) {
            self.emit_item("added", 0, self.message("in_progress", Vec::new()));
            self.emit_content("content_part.added", "part", text_part(""));
        }
        self.emit_content("output_text.delta", "delta", text.into());
    }

    /// Returns the whole response.
    pub fn finish(&mut self, reply: &Reply) -> Value {
        let is_cut = reply.finish_reason == FinishReason::Length;
        let status = if is_cut { "incomplete" } else { "completed" };
        let mut output = Vec::new();
        if reply.tool_calls.is_empty() {
            output.push(self.finish_message(&reply.reply, status));
        }
        for (index, call) in reply.tool_calls.iter().enumerate() {
            output.push(self.write_call(index, call));
        }
        let (read, written) = (reply.usage.prompt_tokens, reply.usage.completion_tokens);
        let usage = object([
            ("input_tokens", read.into()),
            ("input_tokens_details", object([("cached_tokens", reply.usage.cached_tokens.into())])),
            ("output_tokens", written.into()),
            ("output_tokens_details", object([("reasoning_tokens", 0.into())])),
            ("total_tokens", (read + written).into()),
        ]);
        let details = is_cut.then(|| object([("reason", "max_output_tokens".into())]));
        self.response = with(
            self.response.take(),
            [
                ("status", status.into()),
                ("incomplete_details", details.into()),
                ("output", output.into()),
                ("usage", usage),
                ("source", json!(reply.source)),
                ("risk", json!(reply.risk)),
            ],
        );
        self.report(status);
        self.response.clone()
    }

    pub fn fail(&mut self, refusal: &Refusal) {
        // OpenAI documents the error's fields on the event, and its clients throw only on `error`.
        let error = refusal.body()["error"].take();
        self.emit("error".into(), with(error.clone(), [("error", error.clone())]));
        self.response = with(self.response.take(), [("status", "failed".into()), ("error", error)]);
        self.report("failed");
    }

    fn message_id(&self) -> String {
        format!("msg_{:016x}", self.id)
    }

    fn message(&self, status: &str, content: Vec<Value>) -> Value {
        object([
            ("type", "message".into()),
            ("id", self.message_id().into()),
            ("status", status.into()),
            ("role", "assistant".into()),
            ("content", content.into()),
        ])
    }

    fn finish_message(&mut self, text: &str, status: &str) -> Value {
        if !self.has_message {
            self.write(text);
        }
        if self.response["store"] != false {
            recent::keep(self.message_id(), text.into());
        }
        let message = self.message(status, vec![text_part(text)]);
        self.emit_content("output_text.done", "text", text.into());
        self.emit_content("content_part.done", "part", text_part(text));
        self.emit_item("done", 0, message.clone());
        message
    }

    fn write_call(&mut self, index: usize, ToolCall { name, arguments }: &ToolCall) -> Value {
        let id = |prefix| Value::from(format!("{prefix}_{:016x}{index}", self.id));
        let place = object([("item_id", id("fc")), ("output_index", index.into())]);
        let started = object([
            ("type", "function_call".into()),
            ("id", id("fc")),
            ("call_id", id("call")),
            ("name", name.as_str().into()),
            ("arguments", "".into()),
            ("status", "in_progress".into()),
        ]);
        let arguments = || Value::from(arguments.as_str());
        self.emit_item("added", index, started.clone());
        let delta = with(place.clone(), [("delta", arguments())]);
        self.emit("response.function_call_arguments.delta".into(), delta);
        let done = with(place, [("name", name.as_str().into()), ("arguments", arguments())]);
        self.emit("response.function_call_arguments.done".into(), done);
        let call = with(started, [("arguments", arguments()), ("status", "completed".into())]);
        self.emit_item("done", index, call.clone());
        call
    }

    fn report(&mut self, status: &str) {
        self.emit(format!("response.{status}"), object([("response", self.response.clone())]));
    }

    fn emit_item(&mut self, step: &str, index: usize, item: Value) {
        let event = object([("output_index", index.into()), ("item", item)]);
        self.emit(format!("response.output_item.{step}"), event);
    }

    /// A reply in words is one message with one part.
    fn emit_content(&mut self, kind: &str, name: &str, value: Value) {
        let event = object([
            ("item_id", self.message_id().into()),
            ("output_index", 0.into()),
            ("content_index", 0.into()),
            ("logprobs", json!([])),
            (name, value),
        ]);
        self.emit(format!("response.{kind}"), event);
    }

    fn emit(&mut self, kind: String, event: Value) {
        let number = self.sequence_number.into();
        self.events.push(with(event, [("type", kind.into()), ("sequence_number", number)]));
        self.sequence_number += 1;
    }
}
