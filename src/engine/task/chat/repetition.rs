//! Keeps a conversation from locking onto one reply.
//!
//! A small model that has given one reply twice mostly gives it for ever, since the pattern is then
//! the strongest thing in its context. Saying something twice is often right, so only a third time
//! is stopped, and not when the user has asked the same again. A fact from the system prompt, or the
//! lack of one, is the right reply however often it is asked for.

use crate::inference::Prompt;
use crate::inference::constraint::Constraint;
use crate::text::Tokenizer;

const RECENT_TURNS: usize = 6;
/// Two replies are the same if they share this part of their runs of three tokens.
const SAME: f64 = 0.7;
/// The most tokens in a row that may be copied from a repeated reply.
const LONGEST_COPY: usize = 5;
/// Replies are compared by this much of their start.
const COMPARED_BYTES: usize = 1024;
/// A reply states a fact if this share of its pairs of tokens stand in the system prompt.
const FROM_SYSTEM: f64 = 0.5;
/// What our adapter says in each language when the system prompt does not tell.
const NOT_STATED: [&str; 5] = [
    "Sorry, I don't have that information.",
    "抱歉，我这里没有这方面的信息。",
    "Lo siento, no tengo esa información.",
    "Leider habe ich dazu keine Angaben.",
    "Désolé, je n'ai pas cette information.",
];

/// Forbids starting as a repeated reply did, and copying a long run of it.
#[derive(Clone, Default)]
pub(crate) struct NoRepeat {
    repeated: Vec<Vec<u32>>,
    written: Vec<u32>,
    /// The tokens that would continue a copy.
    forbidden: Vec<u32>,
}

fn is_same(a: &[u32], b: &[u32]) -> bool {
    let shared = a.windows(3).filter(|run| b.windows(3).any(|other| other == *run)).count();
    shared as f64 >= SAME * a.len().max(b.len()).saturating_sub(2).max(LONGEST_COPY) as f64
}

fn is_from(system: &[u32], reply: &[u32]) -> bool {
    let found = reply.windows(2).filter(|pair| system.windows(2).any(|other| other == *pair));
    found.count() as f64 >= FROM_SYSTEM * reply.len() as f64
}

impl NoRepeat {
    /// `turns` are the earlier messages with their replies, and `text` is the new message.
    pub fn new<'a>(
        tokenizer: &Tokenizer,
        prompt: &Prompt,
        turns: impl DoubleEndedIterator<Item = (&'a str, &'a str)>,
        text: &str,
    ) -> Self {
        let start =
            |reply: &str| tokenizer.encode(&reply[..reply.floor_char_boundary(COMPARED_BYTES)]);
        let others = turns.rev().take(RECENT_TURNS).filter(|(said, _)| said.trim() != text.trim());
        let replies = others.map(|(_, reply)| reply).filter(|reply| !NOT_STATED.contains(reply));
        let replies = replies.map(start).filter(|reply| !is_from(prompt.shared(), reply));
        Self::of_replies(&replies.collect::<Vec<_>>())
    }

    fn of_replies(replies: &[Vec<u32>]) -> Self {
        let is_repeated =
            |reply: &&Vec<u32>| replies.iter().filter(|other| is_same(reply, other)).count() > 1;
        let repeated: Vec<_> = replies.iter().filter(is_repeated).cloned().collect();
        Self {
            forbidden: repeated.iter().map(|reply| reply[0]).collect(),
            repeated,
            written: Vec::new(),
        }
    }
}

impl Constraint for NoRepeat {
    /// Only a word's first token is ever forbidden, so no number or character is bent halfway.
    fn allows(&self, token: u32, bytes: &[u8]) -> bool {
        let starts_word =
            self.written.is_empty() || matches!(bytes, [b' ', b'A'..=0xff, ..] | [0xe0..=0xff, ..]);
        !(starts_word && self.forbidden.contains(&token))
    }

    fn advance(&mut self, token: u32, _: &[u8]) {
        self.written.push(token);
        let latest = &self.written[self.written.len().saturating_sub(LONGEST_COPY)..];
        let runs = self.repeated.iter().flat_map(|reply| reply.windows(LONGEST_COPY + 1));
        self.forbidden.clear();
        self.forbidden
            .extend(runs.filter(|run| run[..LONGEST_COPY] == *latest).map(|run| run[LONGEST_COPY]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_mostly_stands_in_the_system_prompt_is_a_fact() {
        let system: Vec<u32> = (0..100).collect();
        assert!(is_from(&system, &[200, 40, 41, 42, 43, 201, 50, 51, 52]));
        assert!(!is_from(&system, &[40, 41, 7, 9, 90, 3, 50, 52]));
    }

    #[test]
    fn only_a_reply_given_twice_is_kept_from_coming_again() {
        let reply: Vec<u32> = (10..30).collect();
        let (variant, other) = ([&reply[..19], &[99]].concat(), (50..70).collect::<Vec<_>>());
        assert!(NoRepeat::of_replies(&[reply.clone(), other.clone()]).allows(10, b"A"));
        assert!(NoRepeat::of_replies(&[vec![10, 11], vec![10, 11], vec![]]).allows(10, b"A"));

        let mut constraint = NoRepeat::of_replies(&[reply, other, variant]);
        assert!(!constraint.allows(10, b"A") && constraint.allows(50, b"A"));
        for token in [7, 12, 13, 14, 15, 16] {
            assert!(constraint.allows(token, b" word"));
            constraint.advance(token, b" word");
        }
        assert!(!constraint.allows(17, b" word") && !constraint.allows(17, "好".as_bytes()));
        assert!(constraint.allows(17, b"30") && constraint.allows(18, b" word"));
    }
}
