//! What tasks give back. Fields are snake_case in native JSON and camelCase in JavaScript.

#![deny(missing_docs)]

use emochat_core::Error;
use emochat_risk::Risk;
use serde::{Serialize, Serializer};

/// The task that a text is sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RouteTask {
    /// Give it a sentiment label.
    Emo,
    /// Reply to it.
    Chat,
    /// Answer with a fixed text, without running the model.
    Reject,
}

/// Where a text goes, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Route {
    /// The task chosen.
    pub task: RouteTask,
    /// The rule that fired: `empty`, `punctuation`, `pattern`, `emotion_word`,
    /// `opinion_question`, `default` or `safety`. It never holds any of the text.
    pub reason: String,
}

/// What a result came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The model.
    Model,
    /// A rule or a fixed text.
    Fallback,
    /// The fixed reply to a person at risk.
    Safety,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// The model ended it, or a stop string did.
    Stop,
    /// It reached its limit of tokens, or was cut short in a loop.
    Length,
}

/// A label for a text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "camel-case", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Emotion {
    /// The likeliest label, spelled as it was given.
    pub label: String,
    /// That label's probability.
    pub confidence: f64,
    /// Every label's probability, in the order the labels were given.
    #[serde(serialize_with = "as_map")]
    pub scores: Vec<(String, f64)>,
    /// Whether the model or the keyword rule chose it.
    pub source: Source,
    /// The danger that the text shows, if any.
    pub risk: Option<Risk>,
    /// Whether only the start and end of a long text were read.
    pub truncated: bool,
    /// From submission to this result.
    pub latency_ms: f64,
}

fn as_map<S: Serializer>(scores: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|(label, score)| (label, score)))
}

/// What a text says of one aspect.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AspectOpinion {
    /// The aspect, spelled as it was given.
    pub aspect: String,
    /// Positive, neutral or negative, in the engine's language.
    pub label: String,
    /// How likely this is to be right.
    pub confidence: f64,
    /// The part of the text that says so.
    pub quote: String,
}

/// Something that many texts say.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Theme {
    /// A phrase from those texts.
    pub name: String,
    /// Their indices, ascending. A text that says several things can be in several themes.
    pub rows: Vec<usize>,
    /// For each of the three sentiments, the share of those texts that say it so.
    #[serde(serialize_with = "as_map")]
    pub labels: Vec<(String, f64)>,
    /// Two or three parts of those texts, the most typical first.
    pub quotes: Vec<String>,
}

/// The tokens that a reply took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "camel-case", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Usage {
    /// The whole prompt, with its template.
    pub prompt_tokens: usize,
    /// The part of the prompt that did not have to be computed.
    pub cached_tokens: usize,
    /// The reply.
    pub completion_tokens: usize,
}

/// A reply to a message.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "camel-case", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Reply {
    /// Its text.
    pub reply: String,
    /// With a schema, the text parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<serde_json::Value>,
    /// The tool calls, which only OpenAI's route can ask for.
    #[serde(skip)]
    pub(crate) tool_calls: Vec<ToolCall>,
    /// Why it ended.
    pub finish_reason: FinishReason,
    /// The tokens that it took.
    pub usage: Usage,
    /// Whether the model wrote it, or it is a fixed text.
    pub source: Source,
    /// The danger that the message shows or follows up on, if any.
    pub risk: Option<Risk>,
    /// From submission to its first token.
    pub first_token_ms: f64,
    /// From submission to its end.
    pub latency_ms: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ToolCall {
    pub name: String,
    /// An object, as JSON.
    pub arguments: String,
}

/// The result of [`Task::Ask`](crate::Task::Ask).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Where the router sent the text, and why.
    #[serde(flatten)]
    pub route: Route,
    /// A rejected text gets an `Output::Chat` with the fixed refusal.
    #[serde(flatten, serialize_with = "routed")]
    pub result: Box<Output>,
}

/// Serialises the result by hand, because an `Output` flattened within an `Output` would never
/// finish compiling.
fn routed<S: Serializer>(result: &Output, serializer: S) -> Result<S::Ok, S::Error> {
    match result {
        Output::Emo(emotion) => emotion.serialize(serializer),
        Output::Chat(reply) => reply.serialize(serializer),
        _ => serializer.serialize_unit(),
    }
}

/// The result of [`Task::Both`](crate::Task::Both).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Both {
    /// The text's label.
    pub emotion: Emotion,
    /// The reply to it.
    pub reply: Reply,
}

/// A classifier, fitted by [`Task::Learn`](crate::Task::Learn).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Learned {
    /// The text of the classifier's file.
    pub classifier: String,
    /// Its labels, in the order in which they were given or first appeared.
    pub labels: Vec<String>,
    /// Cross-validated, from 0 to 1.
    pub accuracy: f64,
    /// How many examples it was fitted on.
    pub examples: usize,
}

/// What a call ends with. Each [`Task`](crate::Task) gives the variant of its own name.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Output {
    /// One label.
    Emo(Emotion),
    /// A label for each text, in their order.
    EmoBatch(Vec<Emotion>),
    /// What a text says of each aspect that it speaks of, in the order of the aspects.
    Aspects(Vec<AspectOpinion>),
    /// The same for each text, in their order.
    AspectsBatch(Vec<Vec<AspectOpinion>>),
    /// The themes, largest first.
    Themes(Vec<Theme>),
    /// A reply.
    Chat(Reply),
    /// The route, with a label or a reply.
    Ask(Answer),
    /// A label and a reply.
    Both(Both),
    /// A classifier.
    Learn(Learned),
    /// The prefill has finished, or a later call made it obsolete.
    Prefill,
}

/// An update on a call, from [`Engine::step`](crate::Engine::step). Every call that is not
/// cancelled ends with one `Done` or one `Failed`.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The next piece of a streamed reply.
    Text {
        /// The call.
        id: u32,
        /// Whole characters. The pieces join to the reply.
        text: String,
    },
    /// The label of `Task::Both`, ahead of its reply.
    Emotion {
        /// The call.
        id: u32,
        /// The label.
        emotion: Emotion,
    },
    /// How far a call on many texts has come.
    Progress {
        /// The call.
        id: u32,
        /// Texts read so far.
        done: usize,
        /// Texts to read.
        total: usize,
    },
    /// Something that the caller may want to know. The call goes on.
    Warning {
        /// The call.
        id: u32,
        /// A stable code, such as `context_nearly_full`.
        code: &'static str,
        /// A message for people.
        message: String,
    },
    /// The call has succeeded.
    Done {
        /// The call.
        id: u32,
        /// Its result.
        output: Output,
    },
    /// The call has failed.
    Failed {
        /// The call.
        id: u32,
        /// The cause.
        error: Error,
    },
}
