//! When turns leave the window, and how the window adapts.

use super::record::Record;
use super::view::View;
use super::work::Work;
use super::{Memory, attention, summary};
use crate::error::Result;

const FOLD_EVERY: usize = 5;
/// The turns that a fold leaves word for word, unless they alone pass the cap.
const LAST_TURNS: usize = 2;
/// The window moves by this share of its floor, and a fold leaves as much for the next message.
const STEPS: usize = 4;

impl View {
    /// Grows the window when `turn` is not the only recent one that referred back.
    pub fn adapt(&mut self, record: &Record, turn: usize) {
        let referred = |turn| self.recalled.iter().any(|recalled| recalled.turn == turn);
        if referred(turn) && (turn.saturating_sub(FOLD_EVERY - 1)..turn).any(referred) {
            let step = record.settings.window_floor / STEPS;
            self.window = record.settings.window_cap.min(self.window + step);
        }
    }
}

impl Work<'_> {
    /// With the folds that were made ahead of the next turn.
    fn latest_view(&self) -> View {
        let made_ahead = self.session.next_view.borrow().clone();
        made_ahead.unwrap_or_else(|| self.record().view.clone())
    }

    /// Whether a fold is due that runs the model, and so needs KV of its own.
    pub fn is_model_fold_due(&self) -> bool {
        let (view, turns, memory) =
            (self.latest_view(), self.turns(), self.record().settings.memory);
        (memory.summarises() || memory.keeps_attended())
            && view.folded_at < turns
            && self.is_due(&view, turns)
    }

    /// The view with every fold that is due before the next message, whatever that will be.
    /// An imported transcript may be many folds behind.
    pub async fn settled_view(&self) -> Result<View> {
        let mut view = self.latest_view();
        let (turns, settings) = (self.turns(), self.record().settings.clone());
        while view.folded_at < turns {
            let end = turns.min(view.folded_at + FOLD_EVERY);
            let folded = if settings.memory == Memory::None {
                self.earliest_within(&view, end, settings.window_cap)
            } else if self.is_due(&view, end) {
                if view.recalled.is_empty() {
                    let smaller = view.window - settings.window_floor / STEPS;
                    view.window = smaller.max(settings.window_floor);
                }
                self.earliest_to_keep(&view, end)
            } else {
                break;
            };
            self.fold(&mut view, folded, end).await?;
            self.session.next_view.replace(Some(view.clone()));
            if end < turns {
                self.job.give_way().await;
            }
        }
        Ok(view)
    }

    /// Moves the turns before `folded` out of the view, as things stood after `end` turns.
    pub async fn fold(&self, view: &mut View, folded: usize, end: usize) -> Result<()> {
        let memory = self.record().settings.memory;
        if folded > view.folded && memory.keeps_attended() {
            view.kept = attention::most_attended(self, view, folded, end).await?;
        }
        if folded > view.folded && memory.summarises() {
            view.summary = summary::extended(self, view, folded).await?;
        }
        view.recalled.retain(|recalled| recalled.turn >= folded);
        (view.folded, view.folded_at) = (folded, end);
        Ok(())
    }

    fn is_due(&self, view: &View, end: usize) -> bool {
        end >= view.folded_at + FOLD_EVERY || self.is_full(view, end)
    }

    /// A fold has the last turns computed again. Until it would free as many, only the cap forces it.
    fn is_full(&self, view: &View, end: usize) -> bool {
        let is_worth_it = end - view.folded >= 2 * LAST_TURNS;
        let window = if is_worth_it { view.window } else { self.record().settings.window_cap };
        self.earliest_within(view, end, window) > view.folded
    }

    /// The last turns. A grown window puts the fold off while the turns before them fit in its
    /// growth: keeping some of those instead would have them all computed again.
    fn earliest_to_keep(&self, view: &View, end: usize) -> usize {
        let record = self.record();
        let last = end.saturating_sub(LAST_TURNS).max(view.folded);
        let grown = self.reach_back(view, last, view.window - record.settings.window_floor);
        let all_fit = grown.max(self.earliest_within(view, end, view.window)) == view.folded;
        let first = if all_fit { view.folded } else { last };
        first.max(self.earliest_within(view, end, record.settings.window_cap))
    }

    /// The first of the turns up to `end` that fit `window` and leave room for a message.
    fn earliest_within(&self, view: &View, end: usize, window: usize) -> usize {
        let message = self.record().settings.window_floor / STEPS;
        let notes = view.kept.iter().chain([&view.summary]).map(|note| self.count(note));
        let taken = self.bounds.system + notes.sum::<usize>() + message;
        self.reach_back(view, end, self.bounds.prompt_tokens(window).saturating_sub(taken))
    }

    /// The earliest turn in view from which the turns up to `end` take at most `tokens`.
    fn reach_back(&self, view: &View, end: usize, mut tokens: usize) -> usize {
        let record = self.record();
        let fits = |&turn: &usize| {
            let recalled = view.recalled.iter().filter(|recalled| recalled.turn == turn);
            let recalled: usize = recalled.map(|recalled| self.count(&recalled.text)).sum();
            let left = tokens.checked_sub(record.turns[turn].tokens + recalled);
            left.inspect(|&left| tokens = left).is_some()
        };
        (view.folded..end).rev().take_while(fits).last().unwrap_or(end)
    }
}
