//! The part of a transcript that the model sees, and the prompt that shows it.

use super::record::Record;
use crate::error::Result;
use crate::options::Language;
use crate::task::Resources;
use crate::task::chat::{MAX_TOKENS, Prompt};
use crate::text::{Message, Role};
use serde::{Deserialize, Serialize};

/// The window counts this much of the system prompt, so that a long one leaves room for the talk.
pub(super) const SYSTEM_TOKENS: usize = 64;
/// Far more than any view that was exported holds.
const NOTE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct View {
    /// How many of the first turns have left the window.
    pub folded: usize,
    /// How many turns there were at the last fold.
    pub folded_at: usize,
    /// In tokens, between the floor and the cap.
    pub window: usize,
    pub summary: String,
    /// Passages of folded turns that drew attention.
    pub kept: Vec<String>,
    /// They stay while their turn does, which keeps its KV valid and serves follow-up questions.
    pub recalled: Vec<Recalled>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recalled {
    /// Counted from 0.
    pub turn: usize,
    pub text: String,
}

fn quotation(language: Language, passages: &[&str]) -> String {
    match language {
        _ if passages.is_empty() => String::new(),
        Language::En => format!("Earlier I told you: \"{}\"\n", passages.join(" ")),
        Language::Zh => format!("我之前说过：“{}”\n", passages.join(" ")),
    }
}

impl View {
    pub fn is_valid(&self, turns: usize) -> bool {
        let notes = self.passages().chain([self.summary.as_str()]);
        [self.folded, self.folded_at, turns].is_sorted()
            && self.recalled.iter().all(|recalled| (self.folded..turns).contains(&recalled.turn))
            && notes.map(|note| note.len() + 16).sum::<usize>() <= NOTE_BYTES
    }

    /// What it shows of folded turns, word for word.
    pub fn passages(&self) -> impl Iterator<Item = &str> {
        self.kept.iter().chain(self.recalled.iter().map(|each| &each.text)).map(String::as_str)
    }

    /// What stands before the message of `turn`.
    pub fn preface(&self, language: Language, turn: usize) -> String {
        let first = turn == self.folded;
        let summary = match language {
            _ if !first || self.summary.is_empty() => String::new(),
            Language::En => format!("Notes on our talk so far: {}\n", self.summary),
            Language::Zh => format!("之前谈话的摘要：{}\n", self.summary),
        };
        let recalled = self.recalled.iter().filter(|each| each.turn == turn).map(|each| &each.text);
        let passages = self.kept.iter().filter(|_| first).chain(recalled);
        summary + &quotation(language, &passages.map(String::as_str).collect::<Vec<_>>())
    }

    /// The prompt for `text`, said after the record's first `turns` turns.
    pub fn prompt(
        &self,
        resources: &Resources,
        record: &Record,
        turns: usize,
        text: &str,
    ) -> Result<Prompt> {
        let said = |turn, text| self.preface(resources.options.language, turn) + text;
        let history = (self.folded..turns).flat_map(|index| {
            let turn = &record.turns[index];
            [
                Message::new(Role::User, said(index, &turn.said)),
                Message::new(Role::Assistant, &turn.reply),
            ]
        });
        let history: Vec<Message> = history.collect();
        Prompt::new(resources, record.system.as_deref(), &history, &said(turns, text))
    }
}

/// How long a session's prompts may be.
pub(super) struct Bounds {
    /// The tokens of the system prompt, with the template's opening.
    pub system: usize,
    /// What the context leaves for a prompt beside a reply.
    context: usize,
}

impl Bounds {
    pub fn new(resources: &Resources, record: &Record) -> Result<Self> {
        let system = Prompt::new(resources, record.system.as_deref(), &[], "")?.shared().len();
        let context = resources.context_tokens();
        Ok(Self { system, context: context - MAX_TOKENS.min(context / 4) })
    }

    /// The longest prompt that fits a window.
    pub fn prompt_tokens(&self, window: usize) -> usize {
        (window + self.system.saturating_sub(SYSTEM_TOKENS)).min(self.context)
    }
}
