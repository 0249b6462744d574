//! One bounded piece of work: schedule a pass, run it, and let the tasks read their results.

use super::Engine;
use super::call::Call;
use super::scheduler::Pass;
use crate::error::error;
use crate::kernel::PAGE;
use crate::model::{Model, Span};
use crate::options::Priority;
use crate::task::Event;

/// For this long after a label, another is expected.
const EXPECT_LABELS_MS: f64 = 10_000.0;

/// Lets a test spoil what the model gave.
#[cfg(test)]
pub(super) type Sabotage = Box<dyn FnMut(&mut Span)>;

/// The spans of one pass, and the call and place that each came from.
#[derive(Default)]
struct Batch {
    spans: Vec<Span>,
    homes: Vec<(usize, usize)>,
    tokens: usize,
}

impl Batch {
    fn take(&mut self, index: usize, call: &Call, mut tokens: usize) {
        self.tokens += tokens;
        let mut spans = call.job.spans.borrow_mut();
        let (mut place, mut taken) = (0, 0);
        while tokens > 0 {
            if spans[place].tokens_left() == 0 {
                place += 1;
                continue;
            }
            let mut span = spans.remove(place);
            span.allowance = tokens.min(span.tokens_left());
            tokens -= span.allowance;
            self.spans.push(span);
            self.homes.push((index, place + taken));
            taken += 1;
        }
    }
}

/// The KV that a pass adds to a span's cache, if its last page is shared and so has to be copied.
fn most_growth(model: &Model, span: &Span) -> usize {
    model.cache_bytes(span.cache.depth(), span.cache.len() % PAGE + span.allowance)
}

impl Engine {
    /// How long until `step` has something to do; `None` until the next call is submitted.
    pub fn wait_ms(&self) -> Option<f64> {
        if self.calls.is_empty() {
            return self.resources.sessions.has_idle_work().then_some(0.0);
        }
        let now = (self.resources.clock)();
        let ready =
            |call: &Call| self.stirred || call.job.runnable.get() || call.job.tokens_left() > 0;
        let start = self.calls.iter().any(ready).then(|| self.gathering_ends().unwrap_or(now));
        let deadlines = self.calls.iter().filter_map(|call| call.deadline);
        deadlines.chain(start).map(|time| (time - now).max(0.0)).reduce(f64::min)
    }

    /// Several new calls hint that more are coming. A lone one never waits, nor does a full pass.
    fn gathering_ends(&self) -> Option<f64> {
        let options = &self.resources.options;
        if options.gather_ms == 0.0
            || self.calls.len() < 2
            || self.calls.iter().any(|call| call.started)
        {
            return None;
        }
        let tokens =
            self.calls.iter().map(|call| call.claim(0.0).tokens).fold(0, usize::saturating_add);
        let first = self.calls.iter().map(|call| call.job.submitted_at).reduce(f64::min)?;
        (tokens < options.batch_tokens).then_some(first + options.gather_ms)
    }

    /// Runs at most one pass through the model, and returns what came of it.
    pub fn step(&mut self) -> Vec<Event> {
        self.start_idle_work();
        let now = (self.resources.clock)();
        for call in self
            .calls
            .iter_mut()
            .filter(|call| call.deadline.is_some_and(|deadline| deadline <= now))
        {
            self.recorder.counts.deadlines_missed += 1;
            call.result = Some(Err(error!(
                DeadlineExceeded,
                "The call's deadline passed after {:.0} ms.",
                call.job.elapsed_ms()
            )));
        }
        if self.gathering_ends().is_none_or(|end| end <= now) {
            let batch = self.schedule(now);
            self.stirred = batch.tokens > 0;
            if self.stirred {
                self.run_pass(batch, now);
            }
        }
        self.collect_events()
    }

    fn schedule(&mut self, now: f64) -> Batch {
        let options = &self.resources.options;
        let mut ranked: Vec<_> =
            self.calls.iter().map(|call| call.claim(now).rank(options.order)).zip(0..).collect();
        ranked.sort_unstable_by(|(a, first), (b, second)| {
            a.total_cmp(b).then(usize::cmp(first, second))
        });
        let expects_label = self.last_label_at.is_some_and(|time| now - time < EXPECT_LABELS_MS);
        let mut pass = Pass::new(options.order, options.batch_tokens, expects_label);
        let mut batch = Batch::default();
        for (_, index) in ranked {
            if pass.is_full() {
                break;
            }
            if !self.may_go_on(index) {
                continue;
            }
            let call = &mut self.calls[index];
            call.advance();
            let claim = call.claim(now);
            let tokens =
                if call.result.is_none() && claim.tokens > 0 { pass.admit(&claim) } else { 0 };
            if tokens > 0 {
                call.queue_wait_ms.get_or_insert(now - call.job.submitted_at);
                batch.take(index, call, tokens);
            }
        }
        batch
    }

    /// Short of KV, new chats and background work wait for the calls that are running. A session's
    /// calls wait for room of their own.
    fn may_go_on(&self, index: usize) -> bool {
        let (call, resources) = (&self.calls[index], &self.resources);
        let (model, budget) = (&resources.model, &resources.sessions.budget);
        let pass_bytes = model.cache_bytes(model.config.layers, resources.options.batch_tokens);
        let over_budget = || match call.priority {
            Priority::Background => !budget.relieve(resources, pass_bytes),
            _ => !budget.make_room(resources, 0),
        };
        let in_front =
            |other: &Call| other.priority != Priority::Background && other.queue_wait_ms.is_some();
        let can_wait = !call.started
            && call.session.is_none()
            && (call.priority == Priority::Background || !call.claim(0.0).is_label);
        !(can_wait && over_budget() && self.calls.iter().any(in_front))
    }

    fn run_pass(&mut self, mut batch: Batch, step_began: f64) {
        let is_label = self.calls[batch.homes[0].0].claim(0.0).is_label;
        if self.last_pass_was_label.replace(is_label) == Some(!is_label) {
            self.recorder.task_switch.push((self.resources.clock)() - step_began);
        }
        if is_label {
            self.last_label_at = Some(step_began);
        }
        self.recorder.batch_size.push(batch.spans.len() as f64);
        self.recorder.batch_tokens.push(batch.tokens as f64);

        let resources = &self.resources;
        let growth = batch.spans.iter().map(|span| most_growth(&resources.model, span)).sum();
        resources.sessions.budget.make_room(resources, growth);
        self.runner.forward(&mut batch.spans);
        #[cfg(test)]
        if let Some(sabotage) = &mut self.sabotage {
            batch.spans.iter_mut().filter(|span| !span.output.is_empty()).for_each(sabotage);
        }

        let now = (self.resources.clock)();
        for (span, &(index, place)) in batch.spans.into_iter().zip(&batch.homes) {
            self.calls[index].job.spans.borrow_mut().insert(place, span);
            self.calls[index].served_at = now;
        }
        batch.homes.dedup_by_key(|(index, _)| *index);
        batch.homes.into_iter().for_each(|(index, _)| self.calls[index].advance());
    }

    fn collect_events(&mut self) -> Vec<Event> {
        let mut events: Vec<Event> =
            self.calls.iter().flat_map(|call| call.job.events.take()).collect();
        let finished: Vec<Call> = self.calls.extract_if(.., |call| call.result.is_some()).collect();
        for call in finished {
            self.retire(&call);
            let id = call.job.id;
            events.extend(call.result.filter(|_| !call.is_idle_work).map(|result| match result {
                Ok(output) => Event::Done { id, output },
                Err(error) => Event::Failed { id, error },
            }));
        }
        events
    }
}
