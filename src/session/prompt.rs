//! Fits the prompt for a message within the session's cap.

use super::recall;
use super::view::{Recalled, View};
use super::work::Work;
use crate::error::{Result, ensure};
use crate::task::chat::Prompt;

impl Work<'_> {
    /// What the prompt of any next message starts with.
    pub fn opening(&self, view: &View) -> Result<Prompt> {
        let probe = |text| view.prompt(&self.job.resources, &self.record(), self.turns(), text);
        let (mut prompt, other) = (probe("a")?, probe("b")?);
        let common = prompt.tokens.iter().zip(&other.tokens).take_while(|(a, b)| a == b).count();
        prompt.tokens.truncate(common.max(prompt.shared().len()));
        Ok(prompt)
    }

    /// The view and prompt for `text`. What passes the cap goes in this order: the oldest turns,
    /// the notes on folded ones, then what was recalled.
    pub async fn prompt_for(&self, text: &str) -> Result<(View, Prompt)> {
        let (resources, turns) = (&self.job.resources, self.turns());
        let settings = self.record().settings.clone();
        let alone = Prompt::new(resources, self.record().system.as_deref(), &[], text)?;
        let (tokens, context) = (alone.tokens.len(), resources.context_tokens());
        ensure!(
            tokens < context,
            ContextOverflow,
            "The message and the system prompt have {tokens} tokens, and the context holds {context} with the reply. Shorten them, or raise the context tokens option. The session is unchanged."
        );

        let mut view = self.settled_view().await?;
        let mut related = None;
        loop {
            if related.is_none() && view.folded > 0 && settings.memory.recalls() {
                related = Some(recall::related(self, text).await);
            }
            let mut shown = view.clone();
            let mut unseen: Vec<_> = related.iter().flatten().collect();
            unseen
                .retain(|new| new.turn < view.folded && view.passages().all(|old| old != new.text));
            unseen.sort_by_key(|passage| passage.turn);
            let recalled =
                unseen.iter().map(|new| Recalled { turn: turns, text: new.text.clone() });
            shown.recalled.extend(recalled);

            let prompt = shown.prompt(resources, &self.record(), turns, text)?;
            let limit = self.bounds.prompt_tokens(settings.window_cap);
            if prompt.tokens.len() <= limit {
                return Ok((shown, prompt));
            } else if view.folded < turns {
                let folded = self.enough_to_fold(&view, prompt.tokens.len() - limit);
                self.fold(&mut view, folded, turns).await?;
                continue;
            }
            // The notes are only hidden from this turn; the record keeps them.
            let bare = View { summary: String::new(), kept: Vec::new(), ..shown.clone() };
            let prompt = bare.prompt(resources, &self.record(), turns, text)?;
            return Ok(if prompt.tokens.len() <= limit { (shown, prompt) } else { (view, alone) });
        }
    }

    /// How many turns must be folded for the prompt to lose about `excess` tokens.
    fn enough_to_fold(&self, view: &View, mut excess: usize) -> usize {
        let (record, mut folded) = (self.record(), view.folded);
        while excess > 0 && folded < record.turns.len() {
            excess = excess.saturating_sub(record.turns[folded].tokens);
            folded += 1;
        }
        folded
    }
}
