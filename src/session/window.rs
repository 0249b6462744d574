//! The sliding window over a transcript: the prompt that shows it, and when old turns leave it.
//!
//! Moving turns out is a *fold*. It changes the start of the prompt, so the turns that stay have to
//! be prefilled again. Folds therefore come seldom and take many turns at once.

use super::options::Memory;
use super::record::Record;
use super::view::View;
use crate::error::Result;
use crate::inference::{Opening, Prompt, Resources};
use crate::message::{Message, Role};
use crate::task::chat::MAX_TOKENS;
use std::rc::Rc;

const FOLD_EVERY: usize = 5;
/// The turns that a fold leaves word for word, unless they alone pass the cap.
const LAST_TURNS: usize = 2;
/// The window grows and shrinks by its floor over this. A fold leaves as much for the next message.
const STEPS: usize = 4;
/// At most this much of the system prompt counts against the window, so a long one leaves room.
const SYSTEM_TOKENS: usize = 64;

/// It only reads and counts: it runs no model and changes no session.
pub(super) struct Window<'a> {
    pub resources: &'a Resources,
    pub opening: &'a Opening,
    pub record: Rc<Record>,
}

/// A fold that is due: the turns before `folded` leave, as things stood after `end` turns.
#[derive(Clone, Copy)]
pub(super) struct Fold {
    pub folded: usize,
    pub end: usize,
}

impl Window<'_> {
    pub fn turns(&self) -> usize {
        self.record.turns.len()
    }

    /// The prompt for `text`, said after the first `turns` turns.
    pub fn prompt(&self, view: &View, turns: usize, text: &str) -> Result<Prompt> {
        let said = view.preface(self.resources.options.language, turns) + text;
        self.opening.prompt(self.resources, &self.history(view, turns), &said)
    }

    /// What the prompt of any next message starts with.
    pub fn prompt_start(&self, view: &View) -> Result<Prompt> {
        let preface = view.preface(self.resources.options.language, self.turns());
        self.opening.prompt_start(self.resources, &self.history(view, self.turns()), &preface)
    }

    fn history(&self, view: &View, turns: usize) -> Vec<Message> {
        let messages = (view.folded..turns).flat_map(|index| {
            let turn = &self.record.turns[index];
            let said = view.preface(self.resources.options.language, index) + &turn.said;
            [Message::new(Role::User, said), Message::new(Role::Assistant, &turn.reply)]
        });
        messages.collect()
    }

    /// The longest prompt that fits a window of `size` tokens, and leaves the context room for a reply.
    pub fn prompt_limit(&self, size: usize) -> usize {
        let context = self.resources.context_tokens();
        let uncounted = self.opening.tokens.len().saturating_sub(SYSTEM_TOKENS);
        (size + uncounted).min(context - MAX_TOKENS.min(context / 4))
    }

    /// The next fold that is due whatever the next message will be. An imported transcript may be
    /// many folds behind. A window shrinks at a fold if nothing was recalled since the last.
    pub fn next_fold(&self, view: &mut View) -> Option<Fold> {
        let settings = &self.record.settings;
        let end = self.turns().min(view.folded_at + FOLD_EVERY);
        if view.folded_at >= self.turns() {
            None
        } else if settings.memory == Memory::None {
            Some(Fold { folded: self.first_turn_within(view, end, settings.window_cap), end })
        } else if self.is_fold_due(view, end) {
            if view.recalled.is_empty() {
                view.window = (view.window - self.step()).max(settings.window_floor);
            }
            Some(Fold { folded: self.first_turn_to_keep(view, end), end })
        } else {
            None
        }
    }

    /// The smallest fold that takes about `excess` tokens off the prompt.
    pub fn fold_to_lose(&self, view: &View, mut excess: usize) -> Fold {
        let mut folded = view.folded;
        while excess > 0 && folded < self.turns() {
            excess = excess.saturating_sub(self.record.turns[folded].tokens);
            folded += 1;
        }
        Fold { folded, end: self.turns() }
    }

    /// Grows the window when the new message and another recent one both recalled a passage.
    pub fn grow_if_referring_back(&self, view: &mut View) {
        let turn = self.turns();
        let recalled_at = |turn| view.recalled.iter().any(|recalled| recalled.turn == turn);
        if recalled_at(turn) && (turn.saturating_sub(FOLD_EVERY - 1)..turn).any(recalled_at) {
            view.window = self.record.settings.window_cap.min(view.window + self.step());
        }
    }

    fn step(&self) -> usize {
        self.record.settings.window_floor / STEPS
    }

    /// Every few turns, or when the window overflows. While a fold would drop fewer turns than it
    /// has to prefill again, only overflowing the cap counts.
    fn is_fold_due(&self, view: &View, end: usize) -> bool {
        let is_worth_it = end - view.folded >= 2 * LAST_TURNS;
        let size = if is_worth_it { view.window } else { self.record.settings.window_cap };
        end >= view.folded_at + FOLD_EVERY || self.first_turn_within(view, end, size) > view.folded
    }

    /// A fold keeps the last turns. If the window has grown enough to hold all the older ones too,
    /// it keeps everything. It never keeps only some of those, as they would be prefilled again.
    fn first_turn_to_keep(&self, view: &View, end: usize) -> usize {
        let settings = &self.record.settings;
        let last = end.saturating_sub(LAST_TURNS).max(view.folded);
        let in_growth = self.first_turn_in_tokens(view, last, view.window - settings.window_floor);
        let all_fit = in_growth.max(self.first_turn_within(view, end, view.window)) == view.folded;
        let first = if all_fit { view.folded } else { last };
        first.max(self.first_turn_within(view, end, settings.window_cap))
    }

    /// The earliest turn from which those before `end` fit a window of `size`, with a message to come.
    fn first_turn_within(&self, view: &View, end: usize, size: usize) -> usize {
        let notes = view.kept.iter().chain([&view.summary]);
        let notes: usize = notes.map(|note| self.resources.count_tokens(note)).sum();
        let taken = self.opening.tokens.len() + notes + self.step();
        self.first_turn_in_tokens(view, end, self.prompt_limit(size).saturating_sub(taken))
    }

    /// The earliest turn in view from which those before `end` take at most `tokens`.
    fn first_turn_in_tokens(&self, view: &View, end: usize, mut tokens: usize) -> usize {
        let fits = |&turn: &usize| {
            let recalled = view.recalled.iter().filter(|recalled| recalled.turn == turn);
            let recalled: usize =
                recalled.map(|recalled| self.resources.count_tokens(&recalled.text)).sum();
            let left = tokens.checked_sub(self.record.turns[turn].tokens + recalled);
            left.inspect(|&left| tokens = left).is_some()
        };
        (view.folded..end).rev().take_while(fits).last().unwrap_or(end)
    }
}
