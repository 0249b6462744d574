//! Runs compactions, and fits a new message's prompt within the session's cap.

use super::notes::{NoteInput, NoteTaking};
use super::recall;
use super::state::Session;
use super::view::{Notes, Recalled, View};
use super::window::{Compaction, Window};
use crate::inference::{CallHandle, Prompt};
use crate::model::{AdapterTask, KvCache};
use emochat_core::{Result, ensure};

/// Builds a turn's prompt. It never changes the session's record.
pub(super) struct PromptBuilder<'a> {
    pub call: &'a CallHandle,
    pub session: &'a Session,
    pub window: Window<'a>,
}

impl<'a> PromptBuilder<'a> {
    pub fn new(call: &'a CallHandle, session: &'a Session) -> Self {
        let window = Window {
            resources: &call.resources,
            prefix: &session.prefix,
            record: session.record(),
        };
        Self { call, session, window }
    }

    /// Whether a compaction is due that runs the model, and so needs KV of its own.
    pub fn is_model_compaction_due(&self) -> bool {
        let memory = self.window.record.settings.memory;
        (memory.summarises() || memory.keeps_attended())
            && self.window.next_compaction(&mut self.session.latest_view()).is_some()
    }

    /// Runs every compaction that is due, and returns the view after them. Each result is saved at
    /// once, in case the call is cancelled.
    pub async fn run_due_compactions(&self) -> Result<View> {
        let mut view = self.session.latest_view();
        while let Some(compaction) = self.window.next_compaction(&mut view) {
            self.apply(&mut view, compaction).await?;
            self.session.next_view.replace(Some(view.clone()));
            if compaction.end < self.window.turns() {
                self.call.yield_step().await;
            }
        }
        Ok(view)
    }

    /// Moves the compacted turns out of the view, and puts notes in their place.
    async fn apply(&self, view: &mut View, compaction: Compaction) -> Result<()> {
        if compaction.compacted > view.compacted {
            let notes =
                self.notes_on(NoteInput::new(&self.window, view, compaction.compacted)).await?;
            view.apply_compaction(compaction.compacted, notes);
        }
        view.compacted_at = compaction.end;
        Ok(())
    }

    /// The notes for `input`. They are reused if they were computed early, and computed now if not.
    async fn notes_on(&self, input: NoteInput) -> Result<Notes> {
        let (call, session) = (self.call, self.session);
        let ahead = || session.next_window.borrow().clone().filter(|next| next.input == input);
        if let Some(notes) = ahead().and_then(|next| next.notes()) {
            return Ok(notes);
        }
        let taking = NoteTaking::new(&self.window, &input)?;
        if taking.kv_tokens() == 0 {
            return Ok(input.old_notes());
        }
        let _room = call.reserve_kv(call.resources.chat_bytes(taking.kv_tokens())).await;
        if let Some(next) = ahead() {
            while let Some(piggyback) = next.piggyback_notes(call, usize::MAX) {
                piggyback.run().await;
                if let Some(notes) = next.notes() {
                    return Ok(notes);
                }
            }
        }
        Ok(taking.run(call, self.cache_or_prefix().await).await)
    }

    async fn cache_or_prefix(&self) -> KvCache {
        if let Some(cache) = self.session.cache.borrow().clone() {
            return cache;
        }
        let (model, prefix) = (&self.call.resources.model, &self.session.prefix.tokens);
        self.call.chat_prefix(prefix, model.adapter_for(AdapterTask::Chat)).await.0
    }

    /// The view and the prompt for `text`. While the prompt is over the cap, it drops the oldest
    /// turns first, then the notes, and last the recalled passages.
    pub async fn prompt_for(&self, text: &str) -> Result<(View, Prompt)> {
        let (window, record, turns) = (&self.window, &self.window.record, self.window.turns());
        let limit = window.prompt_limit(record.settings.window_cap);
        // A message that may overflow the context is refused before the model does any work for it.
        let alone = (window.prefix.tokens.len() + text.len() > limit)
            .then(|| self.alone(text))
            .transpose()?;

        let mut view = self.run_due_compactions().await?;
        if record.settings.memory.recalls() {
            // Indexing starts at the first turn, so that the first compaction finds no backlog.
            recall::update_index(self.call, &self.session.index, record).await;
        }
        let mut related = None;
        loop {
            if related.is_none() && view.compacted > 0 && record.settings.memory.recalls() {
                related = Some(recall::related(self.call, &self.session.index, record, text).await);
            }
            let mut unseen: Vec<_> = related.iter().flatten().collect();
            unseen.retain(|new| {
                new.turn < view.compacted && view.passages().all(|old| old != new.text)
            });
            unseen.sort_by_key(|passage| passage.turn);
            let mut shown = view.clone();
            shown
                .recalled
                .extend(unseen.iter().map(|new| Recalled { turn: turns, text: new.text.clone() }));

            let prompt = window.prompt(&shown, turns, text)?;
            if prompt.tokens.len() <= limit {
                return Ok((shown, prompt));
            } else if view.compacted < turns {
                let compaction = window.compaction_to_free(&view, prompt.tokens.len() - limit);
                self.apply(&mut view, compaction).await?;
                continue;
            }
            // The notes are only hidden from this turn; the record keeps them.
            let bare = View { summary: String::new(), kept: Vec::new(), ..shown.clone() };
            let prompt = window.prompt(&bare, turns, text)?;
            if prompt.tokens.len() <= limit {
                return Ok((shown, prompt));
            }
            return Ok((view, alone.map_or_else(|| self.alone(text), Ok)?));
        }
    }

    /// The prompt for `text` with no history.
    fn alone(&self, text: &str) -> Result<Prompt> {
        let prompt = self.session.prefix.prompt(&self.call.resources, &[], text)?;
        let (tokens, context) = (prompt.tokens.len(), self.call.resources.context_tokens());
        ensure!(
            tokens < context,
            ContextOverflow,
            "The message and the system prompt have {tokens} tokens, and the context holds {context} with the reply. Shorten them, or raise the context tokens option. The session is unchanged."
        );
        Ok(prompt)
    }
}
