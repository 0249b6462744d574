//! The answer to a request on either of the routes that generate text.

use super::chunks::Chunks;
use super::request::read_completion;
use super::responses::{ResponseWriter, as_chat_request};
use crate::inference::{Event, Output, Reply};
use crate::options::CallOptions;
use crate::queue::Task;
use emochat_openai::{Fields, Refusal};
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Api {
    ChatCompletions,
    Responses,
}

enum Writer {
    ChatCompletions(Chunks),
    Responses(ResponseWriter),
}

/// Turns a call's events into a body, or into server-sent events.
pub struct Completion {
    writer: Writer,
    has_begun: bool,
}

/// A server-sent event.
pub struct Frame {
    pub name: Option<String>,
    pub data: String,
}

fn reply_in(output: &Output) -> &Reply {
    let Output::Chat(reply) = output else { unreachable!("a chat task gives a reply") };
    reply
}

fn frames_of(events: Vec<Value>) -> Vec<Frame> {
    let frame = |event: &Value| Frame {
        name: event["type"].as_str().map(String::from),
        data: event.as_str().map_or_else(|| event.to_string(), String::from),
    };
    events.iter().map(frame).collect()
}

impl Completion {
    /// Reads a request. `id` is random, and `created` is in seconds since 1970.
    pub fn read(
        api: Api,
        mut fields: Fields,
        id: u64,
        created: u64,
        model: String,
    ) -> Result<(Task, CallOptions, Self), Refusal> {
        let writer = match api {
            Api::ChatCompletions => {
                Writer::ChatCompletions(Chunks::new(id, created, model, &fields))
            }
            Api::Responses => {
                let writer = ResponseWriter::new(id, created, &model, &fields);
                as_chat_request(&mut fields)?;
                Writer::Responses(writer)
            }
        };
        let (task, options) = read_completion(fields).map_err(|refusal| api.renamed(refusal))?;
        Ok((task, options, Self { writer, has_begun: false }))
    }

    /// Whether a frame has been sent, so that a failure can no longer have its own status.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn whole(&mut self, output: &Output) -> Value {
        match &mut self.writer {
            Writer::ChatCompletions(chunks) => chunks.whole(reply_in(output)),
            Writer::Responses(writer) => writer.finish(reply_in(output)),
        }
    }

    /// The frames for a call's next event, or for its failure.
    pub fn frames(&mut self, event: Result<&Event, Refusal>) -> Vec<Frame> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        frames_of(match &mut self.writer {
            Writer::ChatCompletions(chunks) => {
                let mut all = Vec::from_iter(is_first.then(|| chunks.first()));
                match event {
                    Ok(Event::Text { text, .. }) => all.push(chunks.text(text)),
                    Ok(Event::Done { output, .. }) => all.extend(chunks.last(reply_in(output))),
                    Ok(_) => {}
                    Err(refusal) => all.push(refusal.body()),
                }
                all
            }
            Writer::Responses(writer) => {
                if is_first {
                    writer.begin();
                }
                match event {
                    Ok(Event::Text { text, .. }) => writer.write(text),
                    Ok(Event::Done { output, .. }) => drop(writer.finish(reply_in(output))),
                    Ok(_) => {}
                    Err(refusal) => writer.fail(&refusal),
                }
                writer.take_events()
            }
        })
    }
}

impl Api {
    /// Calls the field at fault by its name in this API.
    fn renamed(self, mut refusal: Refusal) -> Refusal {
        let names = [
            ("messages", "input"),
            ("response_format", "text.format"),
            ("max_tokens", "max_output_tokens"),
        ];
        for (theirs, own) in names {
            if matches!(self, Self::Responses) && refusal.param.as_deref() == Some(theirs) {
                refusal =
                    Refusal::new(&refusal.code, refusal.message.replace(theirs, own), Some(own));
            }
        }
        refusal
    }
}
