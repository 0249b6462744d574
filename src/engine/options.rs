//! What callers can set, for an engine and for one call, and what is refused.

#![deny(missing_docs)]

use emochat_core::limits::{self, check};
use emochat_core::{Language, Message, Result, ensure};
use emochat_risk::Safety;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How soon a call is served beside others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Priority {
    /// Gives way to all others, and pauses when KV memory is short.
    Background,
    /// The default.
    #[default]
    Normal,
    /// Goes first.
    Interactive,
}

/// How the scheduler ranks waiting calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Order {
    /// By priority, task, work left and time waited.
    #[default]
    Weighted,
    /// In the order of submission.
    FirstCome,
}

/// A labelled text, to show in a prompt or to learn from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    /// The text.
    pub text: String,
    /// Its right label.
    pub label: String,
}

/// An engine's settings. Start from the default, and set fields.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "camel-case", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Options {
    /// Picks the built-in prompts, the label names and the fixed replies.
    pub language: Language,
    /// The number of threads. By default it is the number of cores, up to four.
    pub threads: Option<usize>,
    /// The system prompt of chats that bring none.
    pub system: Option<String>,
    /// The most tokens of a text that are read for a label, 16,384 by default. A longer text is
    /// labelled by its start and its end.
    pub emo_tokens: usize,
    /// The most that a prompt and its reply may take, if the model allows that much.
    pub context_tokens: usize,
    /// The most tokens in one pass through the model.
    pub batch_tokens: usize,
    /// How long several new calls wait for more to share their first pass.
    pub gather_ms: f64,
    /// The most unfinished calls.
    pub max_queue: usize,
    /// How waiting calls are ranked.
    pub order: Order,
    /// Whether a rule answers when the model has failed three times.
    pub fallback: bool,
    /// One system prompt for both tasks, switched by a marker.
    pub shared_prefix: bool,
    /// The memory for all KV caches together. The default, 0, sizes it by the model: 256 MiB, or
    /// more where that would not hold six sessions.
    pub kv_budget_bytes: usize,
    /// The router's rules, as JSON.
    pub rules: Option<String>,
    /// Whether a reply that repeats earlier text is checked several tokens at a time. It changes
    /// the speed alone.
    pub speculate: bool,
    /// What a person at risk is answered with.
    pub safety: Safety,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            language: Language::En,
            threads: None,
            system: None,
            emo_tokens: 16_384,
            context_tokens: 4096,
            batch_tokens: 32,
            gather_ms: 0.0,
            max_queue: 1024,
            order: Order::Weighted,
            fallback: true,
            shared_prefix: false,
            kv_budget_bytes: 0,
            rules: None,
            speculate: true,
            safety: Safety::default(),
        }
    }
}

fn within<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: Option<T>,
    low: T,
    high: T,
) -> Result<()> {
    if let Some(value) = value {
        ensure!(
            low <= value && value <= high,
            InvalidOption,
            "The {name} must be from {low} to {high}, not {value}."
        );
    }
    Ok(())
}

/// The number of threads to use. The default stops at four: past that memory bandwidth is the
/// limit, and a phone's slow cores hold the others up.
pub fn choose_threads(requested: Option<usize>, cores: usize) -> Result<usize> {
    within("number of threads", requested, 1, limits::THREADS)?;
    Ok(requested.unwrap_or(cores.clamp(1, 4)))
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        choose_threads(self.threads, 1)?;
        self.safety.check()?;
        within("number of emo tokens", Some(self.emo_tokens), 2, 1 << 15)?;
        within("number of context tokens", Some(self.context_tokens), 16, 1 << 17)?;
        within("number of batch tokens", Some(self.batch_tokens), 1, limits::BATCH_TOKENS)?;
        within("gathering time in ms", Some(self.gather_ms), 0.0, limits::GATHER_MS)?;
        within("queue's length", Some(self.max_queue), 1, 1 << 16)?;
        check(
            self.system.as_ref().map_or(0, String::len),
            limits::TEXT_BYTES,
            "bytes in the system prompt",
        )
    }
}

/// One call's settings. Start from the default, and set fields.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "camel-case", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct CallOptions {
    /// emo: two or more labels, in place of positive, neutral and negative. learn: the classifier's
    /// labels, in place of those that the rows have.
    pub labels: Option<Vec<String>>,
    /// emo: examples to show the model in place of the built-in ones.
    pub examples: Vec<Example>,
    /// emo: the text of an exported classifier.
    pub classifier: Option<String>,
    /// aspects: what to look for, in any words.
    pub aspects: Vec<String>,
    /// themes: the most to give, 20 by default.
    pub limit: Option<usize>,
    /// The chat's system prompt; in a call that only labels, an instruction above the examples.
    pub system: Option<String>,
    /// chat: the turns before this one.
    pub history: Vec<Message>,
    /// chat: the id of an open session, which keeps the history itself.
    pub session: Option<String>,
    /// chat: send the reply as `Event::Text` while it grows. What has been sent is never retried.
    pub stream: bool,
    /// chat: the most tokens in the reply, 256 by default.
    pub max_tokens: Option<usize>,
    /// chat: 0 always takes the likeliest token, and higher is more varied.
    pub temperature: Option<f64>,
    /// chat: sample among the likeliest tokens that make up this share.
    pub top_p: Option<f64>,
    /// chat: sample among this many of the likeliest tokens.
    pub top_k: Option<usize>,
    /// chat: from -2 to 2, taken off the logit of each token that is in the reply already.
    pub presence_penalty: Option<f64>,
    /// chat: the same, once for each time that it is there.
    pub frequency_penalty: Option<f64>,
    /// chat: whether to use the model's chat adapter. By default it is used for prose, and
    /// Granite's also for a schema with a list.
    pub adapter: Option<bool>,
    /// chat: makes sampling repeatable.
    pub seed: Option<u64>,
    /// chat: the reply ends before the first of these texts.
    pub stop: Vec<String>,
    /// chat: a JSON Schema, or its text, that the reply must fit. `Reply::value` is then the reply parsed.
    pub schema: Option<Value>,
    /// The tools and the conversation of a request to OpenAI's route that uses tools.
    #[serde(skip)]
    pub(crate) tooling: Option<ToolUse>,
    /// How soon the call is served beside others.
    pub priority: Priority,
    /// The call fails if it is not finished this long after it was submitted.
    pub deadline_ms: Option<f64>,
}

/// A conversation with tools, in the shapes that chat templates take.
#[derive(Debug, Clone, Default)]
pub(crate) struct ToolUse {
    pub(crate) system: Option<String>,
    pub(crate) messages: Vec<Value>,
    pub(crate) tools: Vec<Value>,
    pub(crate) must_call: bool,
    pub(crate) in_parallel: bool,
}

impl ToolUse {
    pub(crate) fn may_call(&self) -> bool {
        !self.tools.is_empty()
    }

    fn check(&self) -> Result<()> {
        let bytes =
            |values: &[Value]| values.iter().map(|value| value.to_string().len()).sum::<usize>();
        check(self.messages.len(), limits::HISTORY_MESSAGES, "messages in the history")?;
        check(bytes(&self.tools), limits::SCHEMA_BYTES, "bytes in the tools")?;
        let system = self.system.as_ref().map_or(0, String::len);
        check(system + bytes(&self.messages), limits::TEXT_BYTES, "bytes in the messages")
    }
}

pub(crate) fn check_label(label: &str) -> Result<()> {
    check(label.len(), limits::LABEL_BYTES, "bytes in a label")?;
    // As a key of `scores`, JavaScript would take it for the object's prototype.
    ensure!(label != "__proto__", InvalidOption, "The label {label:?} is reserved.");
    let usable = !label.trim().is_empty() && !label.contains(char::is_control);
    ensure!(usable, InvalidOption, "The label {label:?} is blank or holds a control character.");
    Ok(())
}

impl CallOptions {
    /// Replaces the schema with its JSON text, which is the form that every later step reads.
    pub(crate) fn serialise_schema(&mut self) {
        if let Some(schema) = self.schema.as_mut().filter(|schema| !schema.is_string()) {
            *schema = schema.to_string().into();
        }
    }

    /// The schema's JSON text, once [`Self::serialise_schema`] has run.
    pub(crate) fn schema_text(&self) -> Option<&str> {
        self.schema.as_ref().map(|schema| schema.as_str().expect("`submit` serialised it"))
    }

    /// The messages before the user's last one.
    pub(crate) fn earlier_messages(&self) -> Vec<Message> {
        let Some(tooling) = &self.tooling else { return self.history.clone() };
        let last = tooling.messages.iter().rposition(|message| message["role"] == "user");
        let in_words =
            tooling.messages[..last.unwrap_or(0)].iter().filter(|own| own["tool_calls"].is_null());
        in_words.filter_map(|message| Message::deserialize(message).ok()).collect()
    }

    /// The options for the label of a call that may also reply. Its system prompt is meant for the
    /// reply alone.
    pub(crate) fn without_system(&self) -> Self {
        Self { system: None, ..self.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        within("maximum of new tokens", self.max_tokens, 1, u32::MAX as usize)?;
        within("limit of themes", self.limit, 1, u32::MAX as usize)?;
        within("temperature", self.temperature, 0.0, 100.0)?;
        within("top-p", self.top_p, 0.0, 1.0)?;
        within("top-k", self.top_k, 1, limits::TOP_K)?;
        within("presence penalty", self.presence_penalty, -2.0, 2.0)?;
        within("frequency penalty", self.frequency_penalty, -2.0, 2.0)?;
        within("deadline in ms", self.deadline_ms, 0.0, 1e12)?;
        check(self.schema_text().map_or(0, str::len), limits::SCHEMA_BYTES, "bytes in the schema")?;
        ensure!(
            self.schema.is_none() || self.stop.is_empty(),
            InvalidOption,
            "A stop string would cut a schema's JSON short; pass one or the other."
        );
        ensure!(
            self.tooling.is_none() || self.session.is_none(),
            InvalidOption,
            "A session holds no tool calls; send the whole conversation instead."
        );
        self.tooling.iter().try_for_each(ToolUse::check)?;
        check(self.stop.len(), limits::STOP_STRINGS, "stop strings")?;
        for stop in &self.stop {
            ensure!(!stop.is_empty(), InvalidOption, "A stop string is empty.");
            check(stop.len(), limits::STOP_BYTES, "bytes in a stop string")?;
        }
        check(self.history.len(), limits::HISTORY_MESSAGES, "messages in the history")?;
        check(self.examples.len(), limits::PROMPT_EXAMPLES, "examples for the prompt")?;
        let context = self.history.iter().map(|message| &message.content).chain(&self.system);
        let context = context.chain(self.examples.iter().map(|example| &example.text));
        check(
            context.map(String::len).sum(),
            limits::TEXT_BYTES,
            "bytes in the system prompt, history and examples",
        )?;
        check(
            self.classifier.as_ref().map_or(0, String::len),
            limits::CLASSIFIER_BYTES,
            "bytes in the classifier",
        )?;
        let prompted = self.labels.is_some() || !self.examples.is_empty();
        ensure!(
            !(prompted && self.classifier.is_some()),
            InvalidOption,
            "A classifier brings its own labels and examples; pass one or the other."
        );
        ensure!(
            self.session.is_none() || self.history.is_empty(),
            InvalidOption,
            "A session keeps its own history; pass one or the other."
        );
        self.examples.iter().try_for_each(|example| check_label(&example.label))?;
        self.labels.as_deref().map_or(Ok(()), check_labels)
    }
}

pub(crate) fn check_aspects(aspects: &[String]) -> Result<()> {
    check(aspects.len(), limits::ASPECTS, "aspects")?;
    ensure!(!aspects.is_empty(), InvalidOption, "Name one or more aspects, such as food or price.");
    for (index, aspect) in aspects.iter().enumerate() {
        check(aspect.len(), limits::LABEL_BYTES, "bytes in an aspect")?;
        let usable = !aspect.trim().is_empty() && !aspect.contains(char::is_control);
        ensure!(
            usable,
            InvalidOption,
            "The aspect {aspect:?} is blank or holds a control character."
        );
        let is_same = |other: &String| other.trim().eq_ignore_ascii_case(aspect.trim());
        ensure!(
            !aspects[..index].iter().any(is_same),
            InvalidOption,
            "The aspect {aspect:?} is given twice."
        );
    }
    Ok(())
}

pub(crate) fn check_labels(labels: &[String]) -> Result<()> {
    check(labels.len(), limits::LABELS, "labels")?;
    ensure!(
        labels.len() >= 2,
        InvalidOption,
        "At least two different labels are needed, not {}.",
        labels.len()
    );
    for (index, label) in labels.iter().enumerate() {
        check_label(label)?;
        let repeated = labels[..index].iter().any(|other| other.trim() == label.trim());
        ensure!(!repeated, InvalidOption, "The label {label:?} is given twice.");
    }
    Ok(())
}
