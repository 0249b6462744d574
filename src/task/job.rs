//! A running task's line to the engine: it leaves spans here, and gets them back once they are fed.

use super::router::RouteTask;
use super::{Event, Resources};
use crate::model::{Read, Span};
use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

/// What one task of a job did, for the metrics. It holds no text.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    pub first_token_ms: Option<f64>,
    /// Since the job was submitted; `None` if it failed or is still running.
    pub finished_ms: Option<f64>,
    /// Tokens of text read by emo, or of reply written by chat.
    pub tokens: usize,
    pub retries: u64,
    pub fallbacks: u64,
    /// The share of the context that a chat filled.
    pub context_use: f64,
}

pub(crate) struct Job {
    pub id: u32,
    pub resources: Rc<Resources>,
    pub submitted_at: f64,
    pub spans: RefCell<Vec<Span>>,
    pub events: RefCell<Vec<Event>>,
    /// Set by a job that can go on at the next step without the model.
    pub runnable: Cell<bool>,
    /// The tasks it has begun, in order.
    pub tallies: RefCell<Vec<(RouteTask, Tally)>>,
}

impl Job {
    pub fn new(id: u32, resources: Rc<Resources>) -> Self {
        let (spans, events, tallies) = Default::default();
        let submitted_at = (resources.clock)();
        Self { id, resources, submitted_at, spans, events, runnable: Cell::new(true), tallies }
    }

    pub fn elapsed_ms(&self) -> f64 {
        (self.resources.clock)() - self.submitted_at
    }

    pub fn emit(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    pub fn report_progress(&self, done: usize, total: usize) {
        self.emit(Event::Progress { id: self.id, done, total });
    }

    pub fn begin(&self, task: RouteTask) {
        self.tallies.borrow_mut().push((task, Tally::default()));
    }

    /// The tally of the task begun last.
    pub fn tally(&self) -> RefMut<'_, Tally> {
        RefMut::map(self.tallies.borrow_mut(), |tallies| {
            &mut tallies.last_mut().expect("a task was begun").1
        })
    }

    /// Ends the task begun last, and gives its latency.
    pub fn finish(&self) -> f64 {
        *self.tally().finished_ms.insert(self.elapsed_ms())
    }

    /// Waits for something that loading or another job brings about.
    pub async fn until(&self, condition: impl Fn() -> bool) {
        poll_fn(|_| if condition() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Ends this job's part of the step, in the middle of long work that needs no model.
    pub async fn give_way(&self) {
        self.runnable.set(true);
        self.until(|| !self.runnable.get()).await;
    }

    pub async fn run(&self, span: Span) -> Span {
        self.feed([span]).await;
        self.spans.borrow_mut().pop().expect("the engine returns every span")
    }

    pub async fn run_all(&self, spans: Vec<Span>) -> Vec<Span> {
        self.feed(spans).await;
        self.spans.take()
    }

    async fn feed<Spans: AsRef<[Span]> + IntoIterator<Item = Span>>(&self, spans: Spans) {
        let model = &self.resources.model;
        let loaded = |span: &Span| match span.read {
            Read::Logits | Read::LogitsOf(_) => model.is_whole(),
            _ => model.reaches(span.cache.depth()),
        };
        self.until(|| spans.as_ref().iter().all(loaded)).await;
        self.spans.borrow_mut().extend(spans);
        self.until(|| self.tokens_left() == 0).await;
    }

    pub fn tokens_left(&self) -> usize {
        self.spans.borrow().iter().map(Span::tokens_left).sum()
    }
}
