//! From a call's events to a chat completion, whole or in chunks.

use crate::inference::{Reply, ToolCall};
use emochat_openai::Fields;
use serde_json::{Value, json};

pub(super) struct Chunks {
    id: u64,
    created: u64,
    model: String,
    include_usage: bool,
}

fn usage(Reply { usage, .. }: &Reply) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
    })
}

fn finish_reason(reply: &Reply) -> Value {
    if reply.tool_calls.is_empty() { json!(reply.finish_reason) } else { json!("tool_calls") }
}

impl Chunks {
    pub fn new(id: u64, created: u64, model: String, request: &Fields) -> Self {
        let options = request.0.get("stream_options");
        let include_usage = options.is_some_and(|own| own["include_usage"] == true);
        Self { id, created, model, include_usage }
    }

    pub fn whole(&self, reply: &Reply) -> Value {
        let mut message = json!({ "role": "assistant", "content": reply.reply, "refusal": null });
        if !reply.tool_calls.is_empty() {
            (message["content"], message["tool_calls"]) = (Value::Null, self.tool_calls(reply));
        }
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(reply) });
        let mut body = self.envelope("chat.completion", json!([choice]));
        (body["usage"], body["source"]) = (usage(reply), json!(reply.source));
        body["risk"] = json!(reply.risk);
        body
    }

    pub fn first(&self) -> Value {
        self.chunk(json!({ "role": "assistant", "content": "" }), Value::Null)
    }

    pub fn text(&self, text: &str) -> Value {
        self.chunk(json!({ "content": text }), Value::Null)
    }

    /// The last of these is a string, which is sent as it is.
    pub fn last(&self, reply: &Reply) -> impl Iterator<Item = Value> {
        let calls = (!reply.tool_calls.is_empty())
            .then(|| self.chunk(json!({ "tool_calls": self.tool_calls(reply) }), Value::Null));
        let mut last = self.chunk(json!({}), finish_reason(reply));
        (last["source"], last["risk"]) = (json!(reply.source), json!(reply.risk));
        let mut totals = self.envelope("chat.completion.chunk", json!([]));
        totals["usage"] = usage(reply);
        [calls, Some(last), self.include_usage.then_some(totals), Some("[DONE]".into())]
            .into_iter()
            .flatten()
    }

    fn tool_calls(&self, reply: &Reply) -> Value {
        let call = |(index, ToolCall { name, arguments }): (usize, &ToolCall)| {
            let (id, function) = (
                format!("call_{:016x}{index}", self.id),
                json!({ "name": name, "arguments": arguments }),
            );
            json!({ "index": index, "id": id, "type": "function", "function": function })
        };
        reply.tool_calls.iter().enumerate().map(call).collect()
    }

    fn chunk(&self, delta: Value, finish_reason: Value) -> Value {
        self.envelope(
            "chat.completion.chunk",
            json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]),
        )
    }

    fn envelope(&self, object: &str, choices: Value) -> Value {
        let id = format!("chatcmpl-{:016x}", self.id);
        json!({ "id": id, "object": object, "created": self.created, "model": self.model, "choices": choices })
    }
}
