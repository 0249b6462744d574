//! One call in the engine's queue.

use super::request::Task;
use super::scheduler::Candidate;
use crate::inference::{CallState, Output, RouteTask};
use crate::options::{CallOptions, Priority};
use crate::task::router::Router;
use emochat_core::Result;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

/// A task, which the engine polls, and cancels by dropping.
pub(super) type Work = Pin<Box<dyn Future<Output = Result<Output>>>>;

pub(super) struct QueuedCall {
    pub state: Rc<CallState>,
    pub work: Work,
    pub result: Option<Result<Output>>,
    pub priority: Priority,
    pub deadline: Option<f64>,
    pub session: Option<String>,
    pub is_prefill: bool,
    /// Whether this is the engine's own idle work on a session, which sends no events.
    pub is_idle_work: bool,
    pub started: bool,
    /// The time from submission to its first pass.
    pub queue_wait_ms: Option<f64>,
    pub served_at: f64,
    pub arrival: u64,
    /// These two are estimates that the scheduler uses until the task has started.
    starts_with_label: bool,
    likely_tokens: usize,
}

impl QueuedCall {
    /// A call that has no `work` yet.
    pub fn new(state: Rc<CallState>, task: &Task, options: &CallOptions, router: &Router) -> Self {
        let (starts_with_label, bytes) = match task {
            Task::Emo(text) | Task::Aspects(text) | Task::Both(text) => (true, text.len()),
            Task::Ask(text) => (router.route(text).task != RouteTask::Chat, text.len()),
            Task::Chat(text) | Task::Prefill(text) => (false, text.len()),
            Task::EmoBatch(_) | Task::AspectsBatch(_) | Task::Themes(_) | Task::Learn(_) => {
                (true, usize::MAX)
            }
        };
        let is_prefill = matches!(task, Task::Prefill(_));
        Self {
            work: Box::pin(std::future::pending()),
            result: None,
            priority: if is_prefill { Priority::Background } else { options.priority },
            deadline: options.deadline_ms.map(|ms| state.submitted_at + ms),
            session: options.session.clone().filter(|_| task.may_chat()),
            is_prefill,
            is_idle_work: false,
            started: false,
            queue_wait_ms: None,
            served_at: state.submitted_at,
            arrival: 0,
            starts_with_label,
            likely_tokens: bytes / 4 + 4,
            state,
        }
    }

    pub fn idle_work(state: Rc<CallState>, work: Work, router: &Router) -> Self {
        let call = Self::new(state, &Task::Prefill(String::new()), &CallOptions::default(), router);
        Self { work, is_idle_work: true, ..call }
    }

    /// Cancels the task. The next step reports `result`.
    pub fn end(&mut self, result: Result<Output>) {
        self.work = Box::pin(std::future::pending());
        self.state.spans.take();
        self.state.runnable.set(true);
        self.result.get_or_insert(result);
    }

    /// The call with the work that its task is likely to take, for a backend that has no spans.
    pub fn estimate(&self, now: f64) -> Candidate {
        Candidate { tokens: self.likely_tokens, ..self.candidate(now) }
    }

    pub fn candidate(&self, now: f64) -> Candidate {
        let task = self.state.all_stats.borrow().last().map(|(task, _)| *task);
        Candidate {
            priority: self.priority,
            is_label: task.map_or(self.starts_with_label, |task| task == RouteTask::Emo),
            tokens: if self.started { self.state.tokens_left() } else { self.likely_tokens },
            context: self.state.spans.borrow().first().map_or(0, |span| span.cache.len()),
            waited_ms: now - self.served_at,
            arrival: self.arrival,
        }
    }

    /// Polls the task, unless it is still waiting for the model.
    pub fn advance(&mut self) {
        if self.result.is_none() && self.state.tokens_left() == 0 {
            self.started = true;
            self.state.runnable.set(false);
            if let Poll::Ready(result) =
                self.work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                self.result = Some(result);
            }
        }
    }
}
