//! The engine's methods that never wait for the queue: submitting and cancelling calls, stepping,
//! and reading its state.

#![deny(missing_docs)]

use super::backend::Info;
use super::metrics::Metrics;
use super::queued_call::QueuedCall;
use super::request::Task;
use super::state::Engine;
use crate::inference::{CallState, Event, Route};
use crate::options::CallOptions;
use crate::task::router::Router;
use emochat_core::{Result, error, limits};
use std::rc::Rc;

impl Engine {
    /// Queues a call and gives the id that its events will carry.
    pub fn submit(&mut self, task: Task, mut options: CallOptions) -> Result<u32> {
        task.check(&options)?;
        options.serialise_schema();
        options.check()?;
        let queue = &mut self.queue;
        queue.stop_idle_work();
        let limit = queue.options.max_queue;
        if queue.calls.len() >= limit {
            queue.recorder.counts.queue_full += 1;
            return Err(error!(
                QueueFull,
                "The queue is full, with {limit} unfinished calls. Try again when some have finished."
            ));
        }
        let state = CallState::new((queue.submitted + 1) as u32, &queue.clock);
        let mut call =
            QueuedCall::new(Rc::clone(&state), &task, &options, &self.routing.router.borrow());
        call.work = self.backend.start(queue, state, task, options)?;
        queue.submitted += 1;
        call.arrival = queue.submitted;
        queue.calls.push(call);
        Ok(queue.submitted as u32)
    }

    /// Drops a call, wherever it is. No event of it follows.
    pub fn cancel(&mut self, id: u32) {
        if let Some(index) = self.queue.calls.iter().position(|call| call.state.id == id) {
            let call = self.queue.calls.remove(index);
            self.queue.retire(&call);
        }
    }

    /// How long until `step` has something to do; `None` until the next call is submitted.
    pub fn wait_ms(&self) -> Option<f64> {
        if self.queue.calls.is_empty() {
            return self.backend.has_idle_work().then_some(0.0);
        }
        self.queue.wait_ms()
    }

    /// Runs at most one pass through the model, and returns what came of it.
    pub fn step(&mut self) -> Vec<Event> {
        let now = (self.queue.clock)();
        self.queue.fail_overdue_calls(now);
        if self.queue.gathering_ends().is_none_or(|end| end <= now) {
            self.backend.step(&mut self.queue, now);
        }
        self.queue.collect_events()
    }

    /// Says what [`Task::Ask`] would do with `text`, without running the model.
    pub fn route(&self, text: &str) -> Result<Route> {
        limits::check(text.len(), limits::TEXT_BYTES, "bytes in the text")?;
        Ok(self.routing.router.borrow().route(text))
    }

    /// Replaces the router's rules. Bad ones are refused, and the old ones stay.
    pub fn set_rules(&mut self, json: &str) -> Result<()> {
        self.routing.router.replace(Router::from_json(json)?);
        Ok(())
    }

    /// Counts and timings since the engine was made.
    pub fn metrics(&self) -> Metrics {
        let queued = self.queue.calls.iter().filter(|call| !call.is_idle_work).count();
        self.backend.complete(Metrics { queued, ..self.queue.recorder.summary() })
    }

    /// The model that this engine runs, and the hardware that it uses.
    pub fn info(&self) -> Info {
        self.backend.info()
    }

    /// The tokens of `text`, read as a user's.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        limits::check(text.len(), limits::TEXT_BYTES, "bytes in the text")?;
        Ok(self.backend.tokenize(text))
    }
}
