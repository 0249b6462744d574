//! Sends a call to its task.

use super::request::Task;
use crate::error::Result;
use crate::inference::{Answer, Both, CallHandle, Event, Output, Reply, RouteTask};
use crate::options::CallOptions;
use crate::session::SessionCall;
use crate::task::chat;
use crate::task::emo::{self, Labeller, Priors, SentimentHeads};
use crate::task::router::Router;
use std::cell::RefCell;

/// What the tasks keep between calls.
pub(super) struct Dispatcher {
    pub router: RefCell<Router>,
    pub heads: SentimentHeads,
    pub priors: Priors,
}

impl Dispatcher {
    pub async fn run(
        &self,
        call: &CallHandle,
        task: Task,
        options: CallOptions,
        session: Option<SessionCall>,
    ) -> Result<Output> {
        let keyword_lean = |text: &str| self.router.borrow().keyword_lean(text);
        let (heads, priors) = (&self.heads, &self.priors);
        let labeller = Labeller { call, heads, priors, keyword_lean: &keyword_lean };
        Ok(match task {
            Task::Emo(text) => {
                self.router.borrow_mut().observe(&text, RouteTask::Emo);
                Output::Emo(labeller.label(&text, &options).await?)
            }
            Task::EmoBatch(texts) => Output::EmoBatch(labeller.label_all(&texts, &options).await?),
            Task::Chat(text) => Output::Chat(reply(call, &text, &options, session).await?),
            Task::Ask(text) => {
                let route = self.router.borrow().route(&text);
                self.router.borrow_mut().observe(&text, route.task);
                let result = match route.task {
                    RouteTask::Emo => {
                        Output::Emo(labeller.label(&text, &without_system(&options)).await?)
                    }
                    RouteTask::Chat => Output::Chat(reply(call, &text, &options, session).await?),
                    RouteTask::Reject => Output::Chat(self.refuse(call, &options)),
                };
                Output::Ask(Answer { route, result: Box::new(result) })
            }
            Task::Both(text) => {
                call.resources.require_output_head("chat")?;
                let emotion = labeller.label(&text, &without_system(&options)).await?;
                call.emit(Event::Emotion { id: call.id, emotion: emotion.clone() });
                Output::Both(Both { emotion, reply: reply(call, &text, &options, session).await? })
            }
            Task::Learn(examples) => Output::Learn(emo::learn(call, heads, &examples).await?),
            Task::Prefill(draft) => {
                session
                    .expect("`submit` refuses it without a session")
                    .prefill(call, &draft)
                    .await?;
                Output::Prefill
            }
        })
    }

    fn refuse(&self, call: &CallHandle, options: &CallOptions) -> Reply {
        let refusal = self.router.borrow().refusal(call.resources.options.language).to_owned();
        call.begin(RouteTask::Reject);
        chat::fixed_reply(call, refusal, options)
    }
}

/// Where a call may both label and reply, its system prompt is the reply's.
fn without_system(options: &CallOptions) -> CallOptions {
    CallOptions { system: None, ..options.clone() }
}

async fn reply(
    call: &CallHandle,
    text: &str,
    options: &CallOptions,
    session: Option<SessionCall>,
) -> Result<Reply> {
    match session {
        Some(session) => session.reply(call, text, options).await,
        None => chat::reply(call, text, options).await,
    }
}
