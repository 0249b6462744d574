//! Work that only saves time later: filling the cache ahead of a turn, or taking over another's.

use super::work::Work;
use super::{Session, recall};
use crate::error::Result;
use crate::model::{Read, Span};

impl Work<'_> {
    /// A session without a cache takes over the work done for another with the same content,
    /// short of that one's draft.
    pub fn share_with_twin(&self) -> Result<()> {
        let (session, record) = (self.session, self.record());
        if session.cache.borrow().is_some() || record.turns.is_empty() {
            return Ok(());
        }
        let is_twin = |other: &Session| {
            other.cache.borrow().is_some() && other.record.borrow().has_same_content(&record)
        };
        let Some(twin) = self.budget().find(is_twin) else { return Ok(()) };
        session.next_view.replace(twin.next_view.borrow().clone());
        session.index.replace(twin.index.borrow().clone());
        let view = twin.next_view.borrow().clone().unwrap_or_else(|| record.view.clone());
        let opening = self.opening(&view)?;
        self.keep(twin.cache.borrow().clone());
        self.cut_cache_to(&opening.tokens);
        Ok(())
    }

    /// Stops early rather than evict a session that is in use. Each pass is kept as it ends.
    pub async fn work_ahead(&self, draft: &str) -> Result<()> {
        let (job, resources) = (self.job, &self.job.resources);
        let settings = self.record().settings.clone();
        if self.is_model_fold_due() && !self.can_spare(settings.window_floor) {
            return Ok(());
        }
        let view = self.settled_view().await?;
        let opening = self.opening(&view)?;
        if self.held_of(&opening.tokens) < opening.tokens.len() {
            // After a fold this frees most of the cache.
            self.cut_cache_to(&opening.tokens);
        }
        if !self.can_spare(0) {
            return Ok(());
        }
        if view.folded > 0 && settings.memory.recalls() {
            recall::index(self).await;
        }
        let prompt = match draft.trim() {
            "" if opening.tokens.len() > self.bounds.prompt_tokens(settings.window_cap) => {
                return Ok(());
            }
            "" => opening,
            _ => self.prompt_for(draft).await?.1,
        };

        let _room = self.room_to_grow(prompt.tokens.len()).await;
        let missing = prompt.tokens.len() - self.held_of(&prompt.tokens);
        if missing == 0 || !self.can_spare(missing) {
            return Ok(());
        }
        let mut cache = prompt.resume(job, self.session.cache.take()).await.0;
        for tokens in prompt.tokens[cache.len()..].chunks(resources.options.batch_tokens) {
            self.keep(Some(cache.clone()));
            cache = job.run(Span::new(cache, tokens.to_vec(), Read::Nothing)).await.cache;
        }
        self.keep(Some(cache));
        Ok(())
    }
}
