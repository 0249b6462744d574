//! A running task's link to a chat model.

use super::budget::Reservation;
use super::call_state::CallState;
use super::prefixes::Prefix;
use super::resources::Resources;
use crate::model::{AdapterTask, KvCache, Readout, Span};
use std::ops::Deref;
use std::rc::Rc;

/// How often a task tries again when the model's output is unusable.
pub(crate) const RETRIES: u64 = 2;
/// A prefix is computed and saved in chunks of this many tokens, so that a cancelled call loses
/// little of it.
const PREFIX_CHUNK: usize = 96;

/// A task's handle to a chat model. The task leaves spans in its state, and the engine runs them and
/// polls the task again.
pub(crate) struct CallHandle {
    pub state: Rc<CallState>,
    pub resources: Rc<Resources>,
}

impl Deref for CallHandle {
    type Target = CallState;

    fn deref(&self) -> &CallState {
        &self.state
    }
}

impl CallHandle {
    /// A handle for the engine's own work, which no caller waits for.
    pub fn internal(resources: &Rc<Resources>) -> Self {
        Self { state: CallState::new(0, &resources.clock), resources: Rc::clone(resources) }
    }

    pub async fn run(&self, span: Span) -> Span {
        self.feed([span]).await;
        self.spans.borrow_mut().pop().expect("the engine returns every span")
    }

    pub async fn run_all(&self, spans: Vec<Span>) -> Vec<Span> {
        self.feed(spans).await;
        self.spans.take()
    }

    /// Returns a cache of `depth` layers that holds the shared prefix `tokens`, and how many of
    /// them were cached already. Calls that want the same prefix take turns computing it.
    pub async fn prefix(
        &self,
        tokens: &[u32],
        depth: usize,
        adapter: Option<AdapterTask>,
    ) -> (KvCache, usize) {
        let empty = self.resources.model.cache(depth).with_adapter(adapter);
        self.complete(&self.resources.prefixes.entry(tokens, empty), tokens, depth).await
    }

    /// Like `prefix`, through all layers. It is read from the device if an earlier page saved it.
    pub async fn chat_prefix(
        &self,
        tokens: &[u32],
        adapter: Option<AdapterTask>,
    ) -> (KvCache, usize) {
        let Resources { model, prefixes, .. } = &*self.resources;
        let prefix = prefixes.entry(tokens, model.cache(model.config.layers).with_adapter(adapter));
        prefixes.saved.ask_for(&prefix);
        self.until(|| !prefix.awaits_file()).await;
        self.complete(&prefix, tokens, model.config.layers).await
    }

    async fn complete(&self, prefix: &Prefix, tokens: &[u32], depth: usize) -> (KvCache, usize) {
        let computed = || prefix.cache.borrow().len();
        let found = computed();
        loop {
            self.until(|| prefix.queue.is_empty()).await;
            let Some(next) = tokens[computed()..].chunks(PREFIX_CHUNK).next() else { break };
            let _ticket = prefix.queue.join();
            let span = Span::new(prefix.cache.borrow().clone(), next.to_vec(), Readout::Nothing);
            prefix.cache.replace(self.run(span).await.cache);
        }
        (prefix.cache.borrow().shallower(depth), found)
    }

    /// Waits until `bytes` of KV fit beside what running work has reserved. Work that is larger
    /// than the whole budget runs alone.
    pub async fn reserve_kv(&self, bytes: usize) -> Reservation<'_> {
        let budget = &self.resources.budget;
        let ticket = budget.waiting.join();
        let may_go = || ticket.is_first() && budget.can_reserve(bytes);
        if !may_go() {
            // This call may just have freed what earlier waiters need, and they get to see that
            // only in a step.
            self.yield_step().await;
            self.until(may_go).await;
        }
        budget.reserve(bytes)
    }

    async fn feed<Spans: AsRef<[Span]> + IntoIterator<Item = Span>>(&self, spans: Spans) {
        let model = &self.resources.model;
        let loaded = |span: &Span| match span.readout.needs_output_head() {
            true => model.is_whole(),
            false => model.reaches(span.cache.depth()),
        };
        self.until(|| spans.as_ref().iter().all(loaded)).await;
        self.spans.borrow_mut().extend(spans);
        self.until(|| self.tokens_left() == 0).await;
    }
}
