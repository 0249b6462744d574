//! What tasks give back. Fields are snake_case in native JSON and camelCase in JavaScript.

use super::router::Route;
use crate::error::Error;
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    Model,
    /// A rule or a fixed text.
    Fallback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    Stop,
    Length,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(target_arch = "wasm32", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Emotion {
    pub label: String,
    pub confidence: f64,
    /// Every label's probability, in the order the labels were given.
    #[serde(serialize_with = "as_map")]
    pub scores: Vec<(String, f64)>,
    pub source: Source,
    pub truncated: bool,
    pub latency_ms: f64,
}

fn as_map<S: Serializer>(scores: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|(label, score)| (label, score)))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(target_arch = "wasm32", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Usage {
    pub prompt_tokens: usize,
    /// The part of the prompt that did not have to be computed.
    pub cached_tokens: usize,
    pub completion_tokens: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(target_arch = "wasm32", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Reply {
    pub reply: String,
    pub finish_reason: FinishReason,
    pub usage: Usage,
    pub source: Source,
    pub first_token_ms: f64,
    pub latency_ms: f64,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Answer {
    #[serde(flatten)]
    pub route: Route,
    /// A rejected text gets an `Output::Chat` with the fixed refusal.
    #[serde(flatten, serialize_with = "routed")]
    pub result: Box<Output>,
}

/// Spelled out, as an `Output` flattened within an `Output` would never finish compiling.
fn routed<S: Serializer>(result: &Output, serializer: S) -> Result<S::Ok, S::Error> {
    match result {
        Output::Emo(emotion) => emotion.serialize(serializer),
        Output::Chat(reply) => reply.serialize(serializer),
        _ => serializer.serialize_unit(),
    }
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Both {
    pub emotion: Emotion,
    pub reply: Reply,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Learned {
    /// The text of the classifier's file.
    pub classifier: String,
    pub labels: Vec<String>,
    /// Cross-validated, from 0 to 1.
    pub accuracy: f64,
    pub examples: usize,
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Output {
    Emo(Emotion),
    EmoBatch(Vec<Emotion>),
    Chat(Reply),
    Ask(Answer),
    Both(Both),
    Learn(Learned),
    Prefill,
}

/// Every call that is not cancelled ends with one `Done` or one `Failed`.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    Text {
        id: u32,
        text: String,
    },
    /// The label of `Task::Both`, ahead of its reply.
    Emotion {
        id: u32,
        emotion: Emotion,
    },
    Progress {
        id: u32,
        done: usize,
        total: usize,
    },
    Warning {
        id: u32,
        code: &'static str,
        message: String,
    },
    Done {
        id: u32,
        output: Output,
    },
    Failed {
        id: u32,
        error: Error,
    },
}
