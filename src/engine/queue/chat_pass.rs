//! One pass through a chat model: schedule it, run it, and let the tasks read their results.

use super::calls::Queue;
use super::chat_model::ChatModel;
use super::queued_call::QueuedCall;
use super::scheduler::PassBudget;
use crate::model::Span;
use crate::options::Priority;

/// For this long after a label, another is expected.
const EXPECT_LABELS_MS: f64 = 10_000.0;

/// The spans of one pass, and the call and place that each came from.
#[derive(Default)]
struct Batch {
    spans: Vec<Span>,
    origins: Vec<(usize, usize)>,
    tokens: usize,
}

impl Batch {
    /// Takes at most `tokens` of a call, and says whether it took any.
    fn take(&mut self, index: usize, call: &QueuedCall, mut tokens: usize) -> bool {
        let mut spans = call.state.spans.borrow_mut();
        let (mut place, mut taken) = (0, 0);
        while tokens > 0 {
            if spans[place].tokens_left() == 0 {
                place += 1;
                continue;
            }
            if self.would_spoil_exit(&spans[place], tokens) {
                break;
            }
            let mut span = spans.remove(place);
            span.chunk_limit = tokens.min(span.tokens_left());
            tokens -= span.chunk_limit;
            self.tokens += span.chunk_limit;
            self.spans.push(span);
            self.origins.push((index, place + taken));
            taken += 1;
        }
        taken > 0
    }

    /// Only a span's last chunk can leave at an early exit, and the others run through all its
    /// layers. So a text is not split to fill the room that another text has left.
    fn would_spoil_exit(&self, span: &Span, room: usize) -> bool {
        let may_exit = |span: &Span| span.early_exit.is_some();
        may_exit(span) && span.tokens_left() > room && self.spans.last().is_some_and(may_exit)
    }
}

impl ChatModel {
    /// Runs one pass for the calls of `queue`, if any of them has tokens to feed.
    pub(super) fn pass(&mut self, queue: &mut Queue, now: f64) {
        let batch = self.schedule(queue, now);
        queue.should_poll = batch.tokens > 0;
        if queue.should_poll {
            self.run_batch(queue, batch, now);
        }
    }

    fn schedule(&self, queue: &mut Queue, now: f64) -> Batch {
        let options = &self.resources.options;
        let expects_label = self.last_label_at.is_some_and(|time| now - time < EXPECT_LABELS_MS);
        let mut pass = PassBudget::new(options.order, options.batch_tokens, expects_label);
        let mut batch = Batch::default();
        for index in queue.ranked(|call| call.candidate(now)) {
            if pass.is_full() {
                break;
            }
            if !self.may_go_on(queue, index) {
                continue;
            }
            let call = &mut queue.calls[index];
            call.advance();
            let candidate = call.candidate(now);
            let tokens = if call.result.is_none() && candidate.tokens > 0 {
                pass.admit(&candidate)
            } else {
                0
            };
            if batch.take(index, call, tokens) {
                call.queue_wait_ms.get_or_insert(now - call.state.submitted_at);
            }
        }
        batch
    }

    /// Whether a call may run in this step. When KV memory is short, new chats and background work
    /// wait for the running calls. A session's calls reserve their own memory.
    fn may_go_on(&self, queue: &Queue, index: usize) -> bool {
        let (call, resources) = (&queue.calls[index], &self.resources);
        let (model, budget) = (&resources.model, &resources.budget);
        let pass_bytes = model.cache_bytes(model.config.layers, resources.options.batch_tokens);
        let over_budget = || match call.priority {
            Priority::Background => !budget.free_inactive(pass_bytes, &self.sessions.residents),
            _ => !self.make_room(0),
        };
        let in_front = |other: &QueuedCall| {
            other.priority != Priority::Background && other.queue_wait_ms.is_some()
        };
        let can_wait = !call.started
            && call.session.is_none()
            && (call.priority == Priority::Background || !call.candidate(0.0).is_label);
        !(can_wait && over_budget() && queue.calls.iter().any(in_front))
    }

    fn run_batch(&mut self, queue: &mut Queue, mut batch: Batch, step_began: f64) {
        let is_label = queue.calls[batch.origins[0].0].candidate(0.0).is_label;
        if self.last_pass_was_label.replace(is_label) == Some(!is_label) {
            queue.recorder.task_switch.push((self.resources.clock)() - step_began);
        }
        if is_label {
            self.last_label_at = Some(step_began);
        }
        queue.recorder.batch_size.push(batch.spans.len() as f64);
        queue.recorder.batch_tokens.push(batch.tokens as f64);

        let growth = |span: &Span| self.resources.model.growth_bytes(&span.cache, span.chunk_limit);
        self.make_room(batch.spans.iter().map(growth).sum());
        self.runner.forward(&mut batch.spans);
        #[cfg(test)]
        if let Some(sabotage) = &mut self.sabotage {
            batch.spans.iter_mut().filter(|span| !span.output.is_empty()).for_each(sabotage);
        }

        let now = (self.resources.clock)();
        for (span, &(index, place)) in batch.spans.into_iter().zip(&batch.origins) {
            queue.calls[index].state.spans.borrow_mut().insert(place, span);
            queue.calls[index].served_at = now;
        }
        batch.origins.dedup_by_key(|(index, _)| *index);
        batch.origins.into_iter().for_each(|(index, _)| queue.calls[index].advance());
    }
}
