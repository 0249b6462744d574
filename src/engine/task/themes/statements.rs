//! Cuts texts into statements, which are what themes group. A review that praises the food and blames
//! the delivery makes two.

use super::sentiment::{NEUTRAL, Sentiment};
use super::words::words;
use emochat_core::grams::key;
use emochat_core::{clauses, passages_within, without_joints};
use std::collections::BTreeMap;
use std::ops::Range;

/// Up to this length, the other clauses of a text say what its one opinion is about.
const SHORT_TEXT_BYTES: usize = 100;
/// The longest statement.
const PASSAGE_BYTES: usize = 320;
const LAST_MARKS: [char; 10] = [' ', '.', ',', '!', ';', '~', '。', '，', '！', '～'];

/// What one or more rows say in the same words.
pub(super) struct Statement<'a> {
    /// A part of each of those rows.
    pub text: &'a str,
    pub sentiment: Sentiment,
    /// Ascending.
    pub rows: Vec<usize>,
}

/// The clauses that could each be a statement. A lone word, as in "cold and soggy", stays with its
/// neighbour, unless that is another sentence or a contrast.
pub(super) fn full_clauses(text: &str) -> Vec<&str> {
    let is_fragment = |clause: &str| {
        let content =
            Vec::from_iter(words(clause).into_iter().filter(|word| !word.is_function_word));
        content.len() < 2 && !content.iter().any(|word| word.is_han)
    };
    let (mut places, mut end) = (Vec::<Range<usize>>::new(), 0);
    for clause in clauses(text) {
        let start = text.len() - text[end..].trim_start().len();
        end = start + clause.len();
        let goes_on = |last: &Range<usize>| {
            let before = &text[last.clone()];
            let is_listed = before.ends_with(',') || clause.starts_with("and ");
            end - last.start <= SHORT_TEXT_BYTES
                && is_listed
                && !clause.starts_with("but ")
                && (is_fragment(before) || is_fragment(clause))
        };
        match places.last_mut() {
            Some(last) if goes_on(last) => last.end = end,
            _ => places.push(start..end),
        }
    }
    places.into_iter().flat_map(|place| pieces(without_joints(&text[place]))).collect()
}

/// `text` in pieces that the encoder reads well. Without their last marks, more of them are the same.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let bare = passages_within(text, PASSAGE_BYTES).map(|own| {
        own.trim_end_matches(LAST_MARKS).trim_end_matches(" and").trim_end_matches(LAST_MARKS)
    });
    bare.filter(|piece| piece.contains(char::is_alphabetic))
}

/// The statements of `text`, from its clauses and their sentiments.
fn statements_of<'a>(text: &'a str, clauses: &[(&'a str, Sentiment)]) -> Vec<(&'a str, Sentiment)> {
    let is_opinion = |(_, sentiment): &&(&str, Sentiment)| sentiment[NEUTRAL] < 0.5;
    let opinions = Vec::from_iter(clauses.iter().filter(is_opinion).copied());
    let mean = |label: usize| {
        clauses.iter().map(|(_, own)| own[label]).sum::<f32>() / clauses.len() as f32
    };
    let sentiment = match opinions[..] {
        _ if clauses.len() <= 1 => return clauses.to_vec(),
        [] => std::array::from_fn(mean),
        [(_, sentiment)] if text.trim().len() <= SHORT_TEXT_BYTES => sentiment,
        _ => return opinions,
    };
    pieces(text).map(|piece| (piece, sentiment)).collect()
}

/// The distinct statements of all rows so far.
#[derive(Default)]
pub(super) struct Statements<'a>(BTreeMap<&'a str, Statement<'a>>);

impl<'a> Statements<'a> {
    /// Rows must be added in their order.
    pub fn add(&mut self, row: usize, text: &'a str, clauses: &[(&'a str, Sentiment)]) {
        for (text, sentiment) in statements_of(text, clauses) {
            let new = || Statement { text, sentiment, rows: Vec::new() };
            let rows = &mut self.0.entry(text).or_insert_with(new).rows;
            if rows.last() != Some(&row) {
                rows.push(row);
            }
        }
    }

    /// Orders them so that any start of the list is a fair sample, whatever the rows' order was. This
    /// is priority sampling, with a hash for the random number and the rows for the weight.
    pub fn into_sampling_order(self) -> Vec<Statement<'a>> {
        let mut statements = Vec::from_iter(self.0.into_values());
        statements.sort_by_cached_key(|own| key(own.text) / own.rows.len() as u32);
        statements
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRAISE: Sentiment = [0.9, 0.05, 0.05];
    const FACT: Sentiment = [0.1, 0.8, 0.1];
    const BLAME: Sentiment = [0.05, 0.05, 0.9];

    #[test]
    fn a_lone_word_stays_with_its_neighbour_in_a_list() {
        for (text, expected) in [
            ("The fries were cold and soggy.", "The fries were cold and soggy"),
            (" Great food and fast delivery! Thanks", "Great food|fast delivery|Thanks"),
            ("Sadly, the app crashed", "Sadly, the app crashed"),
            ("Tasty, but expensive", "Tasty|expensive"),
            ("好吃，但是慢。", "好吃|慢"),
            (" ?! ", ""),
        ] {
            assert_eq!(full_clauses(text).join("|"), expected);
        }
    }

    #[test]
    fn opinions_stand_alone_unless_a_short_text_has_only_one() {
        let clauses = [("Good pasta", PRAISE), ("we came at six", FACT), ("rude waiter", BLAME)];
        let text = "Good pasta, we came at six, rude waiter";
        assert_eq!(statements_of(text, &clauses), [clauses[0], clauses[2]]);
        assert_eq!(statements_of(&text[12..], &clauses[1..]), [(&text[12..], BLAME)]);
        let long = format!("{}rude waiter", "we came at six, ".repeat(9));
        assert_eq!(statements_of(&long, &clauses[1..]), [clauses[2]]);
        assert_eq!(statements_of("?!", &[]), []);
    }

    #[test]
    fn a_row_that_repeats_itself_counts_once() {
        let mut statements = Statements::default();
        statements.add(0, "cold, cold", &[("cold", BLAME); 2]);
        statements.add(3, "cold", &[("cold", BLAME)]);
        let rows = Vec::from_iter(statements.into_sampling_order().into_iter().map(|own| own.rows));
        assert_eq!(rows, [[0, 3]]);
    }
}
