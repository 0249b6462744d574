//! What a call has while it holds its session: the record, the cache, and room for KV.

use super::Session;
use super::budget::{Budget, Room};
use super::record::Record;
use super::view::Bounds;
use crate::kernel::PAGE;
use crate::model::KvCache;
use crate::task::Job;
use std::cell::Ref;
use std::rc::Rc;

/// Partly filled pages that a sequence copies rather than shares: the system prompt's, the
/// session's own, and the one that a pass keeps in hand.
const COPIED_TOKENS: usize = 3 * PAGE;

/// A visit whose time has come. Until it ends, nothing else changes the session's record.
pub(super) struct Work<'a> {
    pub job: &'a Job,
    pub session: &'a Rc<Session>,
    pub bounds: Bounds,
}

impl Work<'_> {
    pub fn record(&self) -> Ref<'_, Record> {
        self.session.record.borrow()
    }

    pub fn turns(&self) -> usize {
        self.record().turns.len()
    }

    pub fn count(&self, text: &str) -> usize {
        self.job.resources.tokenizer.encode(text).len()
    }

    pub fn budget(&self) -> &Budget {
        &self.job.resources.sessions.budget
    }

    fn bytes_of(&self, tokens: usize) -> usize {
        let model = &self.job.resources.model;
        let tokens = tokens.min(self.job.resources.context_tokens());
        model.cache_bytes(model.config.layers, tokens + COPIED_TOKENS)
    }

    pub async fn room(&self, bytes: usize) -> Room<'_> {
        self.budget().room(self.job, bytes).await
    }

    /// Room for a sequence that is not the session's own.
    pub async fn room_beside(&self, tokens: usize) -> Room<'_> {
        self.room(self.bytes_of(tokens)).await
    }

    pub async fn room_to_grow(&self, tokens: usize) -> Room<'_> {
        self.room(self.bytes_of(tokens)).await.pin(self.session)
    }

    pub fn keep(&self, cache: Option<KvCache>) {
        self.session.cache.replace(cache);
        self.budget().touch(self.session);
    }

    pub fn cut_cache_to(&self, tokens: &[u32]) {
        if let Some(cache) = self.session.cache.borrow_mut().as_mut() {
            cache.truncate(cache.common_len(tokens));
        }
    }

    /// Whether work that nobody waits on can have `tokens` more without evicting a session in use.
    pub fn can_spare(&self, tokens: usize) -> bool {
        self.budget().relieve(&self.job.resources, self.bytes_of(tokens))
    }

    /// How many of `tokens` the session's cache holds.
    pub fn held_of(&self, tokens: &[u32]) -> usize {
        self.session.cache.borrow().as_ref().map_or(0, |cache| cache.common_len(tokens))
    }
}
