//! OpenAI's routes for a page's `fetch`. A call's events become the pieces of its response.

use emochat_core::limits::{BODY_BYTES, check};
use emochat_engine::openai::{self, Api, Completion, Fields, Frame, Refusal, is_final};
use emochat_engine::{CallOptions, Event, Task};
use serde_json::{Value, json};

/// A response, or the end of one whose stream has begun.
fn response(status: u16, body: String) -> Value {
    json!({ "status": status, "body": body, "isFinal": is_final(status) })
}

pub(super) fn refused(refusal: impl Into<Refusal>) -> Value {
    let refusal = refusal.into();
    response(refusal.status(), refusal.body().to_string())
}

/// The call that a request asks for, or else its whole response.
pub(super) fn route(
    method: &str,
    path: &str,
    body: Vec<u8>,
    model: String,
) -> Result<(Task, CallOptions, Completion), Value> {
    let api = match (method, path.rsplit('/').next()) {
        ("GET", Some("models")) => return Err(response(200, openai::models(&model).to_string())),
        ("GET", _) if path.contains("/models/") => {
            return Err(response(200, openai::model(&model).to_string()));
        }
        ("POST", Some("responses")) => Api::Responses,
        ("POST", _) if path.ends_with("/chat/completions") => Api::ChatCompletions,
        _ => {
            let known =
                "POST /v1/chat/completions, /v1/responses and /v1/embeddings, and GET /v1/models";
            let message = format!("There is no {method} {path}. There are {known}.");
            return Err(refused(Refusal::new("not_found", message, None)));
        }
    };
    check(body.len(), BODY_BYTES, "bytes in the body").map_err(refused)?;
    let (id, created) = (js_sys::Math::random().to_bits(), (js_sys::Date::now() / 1e3) as u64);
    Fields::parse(body)
        .and_then(|fields| Completion::read(api, fields, id, created, model))
        .map_err(refused)
}

fn frame_text(Frame { name, data }: &Frame) -> String {
    let name = name.as_ref().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {data}\n\n")
}

/// The event that the worker gets in place of this one.
pub(super) fn translate(
    completion: &mut Completion,
    streams: bool,
    event: &Event,
) -> Option<Value> {
    let has_begun = completion.has_begun();
    let frames = |completion: &mut Completion| -> String {
        let event = match event {
            Event::Failed { error, .. } => Err(error.clone().into()),
            event => Ok(event),
        };
        completion.frames(event).iter().map(frame_text).collect()
    };
    let (id, output) = match event {
        Event::Text { id, .. } => {
            return Some(json!({ "type": "text", "id": id, "text": frames(completion) }));
        }
        Event::Failed { id, error } if !has_begun => (id, refused(error.clone())),
        Event::Done { id, output } if !streams => {
            (id, response(200, completion.whole(output).to_string()))
        }
        Event::Done { id, .. } | Event::Failed { id, .. } => {
            (id, response(200, frames(completion)))
        }
        _ => return None,
    };
    Some(json!({ "type": "done", "id": id, "output": output }))
}
