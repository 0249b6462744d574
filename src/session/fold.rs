//! Carries out folds, and fits a new message's prompt within the session's cap.

use super::state::Session;
use super::view::{Recalled, View};
use super::window::{Fold, Window};
use super::{attention, recall, summary};
use crate::error::{Result, ensure};
use crate::inference::{CallHandle, Prompt};

/// The part of a turn that comes before the reply. It leaves the session's record as it is.
pub(super) struct PromptBuilder<'a> {
    pub call: &'a CallHandle,
    pub session: &'a Session,
    pub window: Window<'a>,
}

impl<'a> PromptBuilder<'a> {
    pub fn new(call: &'a CallHandle, session: &'a Session) -> Self {
        let window = Window {
            resources: &call.resources,
            opening: &session.opening,
            record: session.record(),
        };
        Self { call, session, window }
    }

    /// Whether a fold is due that runs the model, and so needs KV of its own.
    pub fn is_model_fold_due(&self) -> bool {
        let memory = self.window.record.settings.memory;
        (memory.summarises() || memory.keeps_attended())
            && self.window.next_fold(&mut self.session.latest_view()).is_some()
    }

    /// The view after every fold that is due. Each is kept as it ends, in case the call is dropped.
    pub async fn fold_what_is_due(&self) -> Result<View> {
        let mut view = self.session.latest_view();
        while let Some(fold) = self.window.next_fold(&mut view) {
            self.apply(&mut view, fold).await?;
            self.session.next_view.replace(Some(view.clone()));
            if fold.end < self.window.turns() {
                self.call.yield_step().await;
            }
        }
        Ok(view)
    }

    /// Takes notes on the turns that leave, then moves the view past them.
    async fn apply(&self, view: &mut View, fold: Fold) -> Result<()> {
        let memory = self.window.record.settings.memory;
        if fold.folded > view.folded && memory.keeps_attended() {
            let cache = &self.session.cache;
            view.kept =
                attention::most_attended(self.call, &self.window, cache, view, fold).await?;
        }
        if fold.folded > view.folded && memory.summarises() {
            view.summary = summary::extended(self.call, &self.window, view, fold.folded).await?;
        }
        view.recalled.retain(|recalled| recalled.turn >= fold.folded);
        (view.folded, view.folded_at) = (fold.folded, fold.end);
        Ok(())
    }

    /// The view and prompt for `text`. Over the cap, these go in turn: the oldest turns, the notes
    /// on folded ones, and what was recalled.
    pub async fn prompt_for(&self, text: &str) -> Result<(View, Prompt)> {
        let (window, record, turns) = (&self.window, &self.window.record, self.window.turns());
        let limit = window.prompt_limit(record.settings.window_cap);
        // A message that may overflow the context is refused before the model does any work for it.
        let alone = (window.opening.tokens.len() + text.len() > limit)
            .then(|| self.alone(text))
            .transpose()?;

        let mut view = self.fold_what_is_due().await?;
        let mut related = None;
        loop {
            if related.is_none() && view.folded > 0 && record.settings.memory.recalls() {
                related = Some(recall::related(self.call, &self.session.index, record, text).await);
            }
            let mut unseen: Vec<_> = related.iter().flatten().collect();
            unseen
                .retain(|new| new.turn < view.folded && view.passages().all(|old| old != new.text));
            unseen.sort_by_key(|passage| passage.turn);
            let mut shown = view.clone();
            shown
                .recalled
                .extend(unseen.iter().map(|new| Recalled { turn: turns, text: new.text.clone() }));

            let prompt = window.prompt(&shown, turns, text)?;
            if prompt.tokens.len() <= limit {
                return Ok((shown, prompt));
            } else if view.folded < turns {
                let fold = window.fold_to_lose(&view, prompt.tokens.len() - limit);
                self.apply(&mut view, fold).await?;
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
        let prompt = self.session.opening.prompt(&self.call.resources, &[], text)?;
        let (tokens, context) = (prompt.tokens.len(), self.call.resources.context_tokens());
        ensure!(
            tokens < context,
            ContextOverflow,
            "The message and the system prompt have {tokens} tokens, and the context holds {context} with the reply. Shorten them, or raise the context tokens option. The session is unchanged."
        );
        Ok(prompt)
    }
}
