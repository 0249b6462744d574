//! The chat completions API of OpenAI, for the clients that speak it.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use emochat::{CallOptions, Event, Output, Reply, Task};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::state::Server;
use super::wire::Fields;
use super::worker::Events;
use crate::failure::{Failure, Result};

#[derive(Deserialize)]
struct Message {
    role: Role,
    content: Content,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "Content must be a string or a list of text parts")]
enum Content {
    Text(String),
    Parts(Vec<TextPart>),
}

#[derive(Deserialize)]
struct TextPart {
    text: String,
}

#[derive(Default, Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl Content {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => {
                parts.into_iter().map(|part| part.text).collect::<Vec<_>>().join("\n")
            }
        }
    }
}

pub async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    let model = json!({ "id": server.worker.info.model, "object": "model", "created": 0, "owned_by": "emochat" });
    Json(json!({ "object": "list", "data": [model] }))
}

pub async fn completions(
    State(server): State<Arc<Server>>,
    mut fields: Fields,
) -> Result<Response> {
    let streams = fields.optional("stream")?.unwrap_or(false);
    let StreamOptions { include_usage } = fields.optional("stream_options")?.unwrap_or_default();
    let (text, mut options) = read_request(fields)?;
    options.stream = streams;
    let mut events = server.worker.submit(Task::Chat(text), options).await?;
    let completion = Completion {
        id: format!("chatcmpl-{:016x}", RandomState::new().hash_one(())),
        created: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()),
        model: server.worker.info.model.clone(),
        include_usage: include_usage.unwrap_or(false),
    };
    if !streams {
        return Ok(Json(completion.whole(&reply(events.output().await?))).into_response());
    }
    // Until the first event, a failure can still have its own status.
    let first = events.next().await?;
    Ok(completion.stream(first, events))
}

fn read_request(mut fields: Fields) -> Result<(String, CallOptions)> {
    refuse_what_cannot_be_honoured(&fields)?;
    let mut messages: Vec<Message> = fields.required("messages")?;
    let Some(last) = messages.pop_if(|last| last.role == Role::User) else {
        return Err(Failure::new(
            "invalid_input",
            "\"messages\" must end with a message from the user.",
        ));
    };
    if let Some(limit) = fields.optional::<Value>("max_completion_tokens")? {
        fields.0.insert("max_tokens".to_owned(), limit);
    }
    if let Some(stop) = fields.0.get_mut("stop").filter(|stop| stop.is_string()) {
        *stop = json!([stop.take()]);
    }
    // Clients of other servers send 0 or -1 when they have no limit of their own.
    if fields.0.get("top_k").and_then(Value::as_i64).is_some_and(|top_k| top_k < 1) {
        fields.0.remove("top_k");
    }
    let ours = [
        "max_tokens",
        "temperature",
        "top_p",
        "top_k",
        "presence_penalty",
        "frequency_penalty",
        "seed",
        "stop",
        "session",
        "priority",
        "deadline_ms",
    ];
    fields.0.retain(|name, _| ours.contains(&name.as_str()));
    let mut options: CallOptions = fields.into_options()?;

    let mut system = Vec::new();
    for Message { role, content } in messages {
        let content = content.into_text();
        match role {
            Role::System => system.push(content),
            Role::User => {
                options.history.push(emochat::Message { role: emochat::Role::User, content })
            }
            Role::Assistant => {
                options.history.push(emochat::Message { role: emochat::Role::Assistant, content })
            }
        }
    }
    options.system = (!system.is_empty()).then(|| system.join("\n\n"));
    Ok((last.content.into_text(), options))
}

/// Hints such as `user` or `metadata` are ignored. These would promise another kind of answer.
fn refuse_what_cannot_be_honoured(Fields(fields): &Fields) -> Result<()> {
    let harmless = [
        ("n", json!(1)),
        ("tools", json!([])),
        ("functions", json!([])),
        ("logprobs", json!(false)),
        ("response_format", json!({ "type": "text" })),
    ];
    let is_asked = |(name, harmless): &&(&str, Value)| {
        fields.get(*name).is_some_and(|v| !v.is_null() && v != harmless)
    };
    match harmless.iter().find(is_asked) {
        Some((name, _)) => Err(Failure::new(
            "invalid_option",
            format!("\"{name}\" is not supported. Leave it out."),
        )),
        None => Ok(()),
    }
}

fn reply(output: Output) -> Reply {
    let Output::Chat(reply) = output else { unreachable!("a chat task gives a reply") };
    reply
}

fn usage(Reply { usage, .. }: &Reply) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
    })
}

struct Completion {
    id: String,
    created: u64,
    model: String,
    include_usage: bool,
}

impl Completion {
    fn envelope(&self, object: &str, choices: Value) -> Value {
        json!({ "id": self.id, "object": object, "created": self.created, "model": self.model, "choices": choices })
    }

    fn whole(&self, reply: &Reply) -> Value {
        let message = json!({ "role": "assistant", "content": reply.reply, "refusal": null });
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": reply.finish_reason });
        let mut body = self.envelope("chat.completion", json!([choice]));
        (body["usage"], body["source"]) = (usage(reply), json!(reply.source));
        body
    }

    fn chunk(&self, delta: Value, finish_reason: Value) -> Value {
        self.envelope(
            "chat.completion.chunk",
            json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]),
        )
    }

    /// The `data:` lines for one event.
    fn lines(&self, event: Result<Event>) -> Vec<String> {
        match event {
            Ok(Event::Text { text, .. }) => {
                vec![self.chunk(json!({ "content": text }), Value::Null).to_string()]
            }
            Ok(Event::Done { output, .. }) => {
                let reply = reply(output);
                let mut last = self.chunk(json!({}), json!(reply.finish_reason));
                last["source"] = json!(reply.source);
                let mut totals = self.envelope("chat.completion.chunk", json!([]));
                totals["usage"] = usage(&reply);
                let totals = self.include_usage.then(|| totals.to_string());
                [Some(last.to_string()), totals, Some("[DONE]".to_owned())]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            Ok(_) => Vec::new(),
            Err(failure) => vec![json!({ "error": failure }).to_string()],
        }
    }

    fn stream(self, first: Event, events: Events) -> Response {
        let opening =
            self.chunk(json!({ "role": "assistant", "content": "" }), Value::Null).to_string();
        let events = stream::unfold(Some((Some(first), events)), |state| async {
            let (held, mut events) = state?;
            let event = match held {
                Some(event) => Ok(event),
                None => events.next().await,
            };
            let is_last = matches!(event, Ok(Event::Done { .. }) | Err(_));
            Some((event, (!is_last).then_some((None, events))))
        });
        let lines = stream::iter([opening])
            .chain(events.flat_map(move |event| stream::iter(self.lines(event))));
        let frames = lines.map(|line| Ok::<_, Infallible>(sse::Event::default().data(line)));
        Sse::new(frames).keep_alive(KeepAlive::default()).into_response()
    }
}
