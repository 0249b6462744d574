//! What the engine can be asked to do.
//!
//! Each task is an `async fn` that reads from top to bottom and awaits the model through its
//! [`Job`]. No runtime is involved: the engine polls them, and cancels one by dropping it.

pub(crate) mod chat;
pub(crate) mod emo;
mod job;
mod output;
mod prefixes;
mod resources;
pub(crate) mod router;
mod shared_prompt;

pub(crate) use job::{Job, Tally};
pub use output::{
    Answer, Both, Emotion, Event, FinishReason, Learned, Output, Reply, Source, Usage,
};
pub(crate) use resources::{Clock, Resources};

use crate::error::{Result, ensure, error};
use crate::limits::{self, check};
use crate::options::{CallOptions, Example};
use crate::session::Visit;
use router::RouteTask;

#[derive(Debug, Clone, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Task {
    Emo(String),
    EmoBatch(Vec<String>),
    Chat(String),
    /// Routes the text, then runs the task it was routed to.
    Ask(String),
    /// The label, then the reply.
    Both(String),
    Learn(Vec<Example>),
    /// Works ahead on the draft of a session's next message.
    Prefill(String),
}

fn check_texts<'a>(texts: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut total = 0;
    for (index, text) in texts.enumerate() {
        check(text.len(), limits::TEXT_BYTES, "bytes in one text")?;
        ensure!(!text.trim().is_empty(), EmptyInput, "The text at index {index} is empty.");
        total += text.len();
    }
    check(total, limits::CALL_BYTES, "bytes of text in one call")
}

impl Task {
    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Emo(text) | Self::Chat(text) | Self::Both(text) if text.trim().is_empty() => {
                Err(error!(EmptyInput, "The text is empty."))
            }
            Self::Emo(text)
            | Self::Chat(text)
            | Self::Both(text)
            | Self::Ask(text)
            | Self::Prefill(text) => check(text.len(), limits::TEXT_BYTES, "bytes in the text"),
            Self::EmoBatch(texts) => {
                check(texts.len(), limits::BATCH_TEXTS, "texts in the batch")?;
                check_texts(texts.iter())
            }
            Self::Learn(examples) => {
                check(examples.len(), limits::LEARN_EXAMPLES, "examples to learn from")?;
                check_texts(examples.iter().map(|example| &example.text))
            }
        }
    }

    pub(crate) fn may_chat(&self) -> bool {
        matches!(self, Self::Chat(_) | Self::Ask(_) | Self::Both(_) | Self::Prefill(_))
    }

    pub(crate) async fn run(
        self,
        job: &Job,
        options: CallOptions,
        visit: Option<Visit>,
    ) -> Result<Output> {
        Ok(match self {
            Self::Emo(text) => {
                job.resources.router.borrow_mut().observe(&text, RouteTask::Emo);
                Output::Emo(emo::label(job, &text, &options).await?)
            }
            Self::EmoBatch(texts) => Output::EmoBatch(emo::label_all(job, &texts, &options).await?),
            Self::Chat(text) => Output::Chat(reply(job, &text, &options, visit).await?),
            Self::Ask(text) => Output::Ask(ask(job, &text, &options, visit).await?),
            Self::Both(text) => {
                job.resources.require_output_head("chat")?;
                let emotion = emo::label(job, &text, &without_system(&options)).await?;
                job.emit(Event::Emotion { id: job.id, emotion: emotion.clone() });
                Output::Both(Both { emotion, reply: reply(job, &text, &options, visit).await? })
            }
            Self::Learn(examples) => Output::Learn(emo::learn(job, &examples).await?),
            Self::Prefill(draft) => {
                visit.expect("`submit` refuses it without a session").prefill(job, &draft).await?;
                Output::Prefill
            }
        })
    }
}

/// Where a call may both label and reply, its system prompt is the reply's.
fn without_system(options: &CallOptions) -> CallOptions {
    CallOptions { system: None, ..options.clone() }
}

async fn reply(
    job: &Job,
    text: &str,
    options: &CallOptions,
    visit: Option<Visit>,
) -> Result<Reply> {
    match visit {
        Some(visit) => visit.reply(job, text, options).await,
        None => chat::reply(job, text, options).await,
    }
}

async fn ask(job: &Job, text: &str, options: &CallOptions, visit: Option<Visit>) -> Result<Answer> {
    let router = &job.resources.router;
    let route = router.borrow().route(text);
    router.borrow_mut().observe(text, route.task);
    let result = match route.task {
        RouteTask::Emo => Output::Emo(emo::label(job, text, &without_system(options)).await?),
        RouteTask::Chat => Output::Chat(reply(job, text, options, visit).await?),
        RouteTask::Reject => {
            let refusal = router.borrow().refusal(job.resources.options.language).to_owned();
            job.begin(RouteTask::Reject);
            Output::Chat(chat::fixed_reply(job, refusal, options))
        }
    };
    Ok(Answer { route, result: Box::new(result) })
}
