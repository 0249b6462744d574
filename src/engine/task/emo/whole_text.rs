//! Reads a long text as passages, and makes one result of theirs.

use super::fit::softmax;
use super::repeats::without_repeats;
use emochat_core::passages_within;
use std::borrow::Cow;

/// The longest text that is always read in one piece. The trained heads learned from such texts.
const SHORT_TEXT_BYTES: usize = 320;
/// The passages in which opinions are sought. In longer ones a head loses an opinion among facts.
pub(super) const OPINION_BYTES: usize = 160;
/// One passage with these odds of an opinion gives one to a text of any length.
const DECISIVE_ODDS: f64 = 8.0;
/// Few tokens have more bytes than this. Text beyond what the budget could hold is never tokenised.
const BYTES_PER_TOKEN: usize = 16;

/// What is read of a text.
pub(super) struct ReadText<'a> {
    text: Cow<'a, str>,
    pub truncated: bool,
}

impl<'a> ReadText<'a> {
    /// Of a text with more than `budget` tokens, only the start and the end are kept. A long
    /// text loses its repeats, as saying a thing ten times does not make it ten opinions.
    pub fn within(whole: &'a str, budget: usize, count_tokens: impl Fn(&str) -> usize) -> Self {
        let mut text = Cow::Borrowed(whole.trim());
        let (len, mut bytes) = (text.len(), budget * BYTES_PER_TOKEN);
        while text.len() > budget {
            if text.len() > bytes {
                let shorter = start_and_end(&text, bytes);
                if shorter.len() == text.len() {
                    break;
                }
                text = shorter.into();
            }
            let tokens = count_tokens(&text);
            if tokens <= budget {
                break;
            }
            bytes = (text.len() as u64 * budget as u64 / tokens as u64) as usize;
        }
        let truncated = text.len() < len;
        if text.len() > SHORT_TEXT_BYTES {
            text = without_repeats(&text).into();
        }
        Self { truncated, text }
    }

    /// One or more passages, of at most `bytes` unless the text is short.
    pub fn passages(&self, bytes: usize) -> Vec<&str> {
        let bytes = if self.text.len() <= SHORT_TEXT_BYTES { SHORT_TEXT_BYTES } else { bytes };
        passages_within(&self.text, bytes).collect()
    }
}

/// About `bytes` of `text`, with its first and last character whatever their size.
fn start_and_end(text: &str, bytes: usize) -> String {
    let (start, rest) =
        text.split_at(text.floor_char_boundary(bytes / 2).max(text.ceil_char_boundary(1)));
    let last = rest.floor_char_boundary(rest.len().saturating_sub(1));
    let end = rest.ceil_char_boundary(rest.len().saturating_sub(bytes / 2)).min(last);
    [start, &rest[end..]].concat()
}

/// The mean of the passages' states, by their lengths. A linear probe gives it their mean logits.
pub(super) fn mean_state(passages: &[&str], states: &[Vec<f32>]) -> Vec<f32> {
    let total: usize = passages.iter().map(|passage| passage.len()).sum();
    let mut mean = vec![0.0; states[0].len()];
    for (passage, state) in passages.iter().zip(states) {
        let share = passage.len() as f32 / total as f32;
        mean.iter_mut().zip(state).for_each(|(mean, value)| *mean += share * value);
    }
    mean
}

/// How likely each passage is to hold an opinion, from its probabilities.
pub(super) fn opinions(scores: &[Vec<f64>], neutral: Option<usize>) -> Vec<f64> {
    let opinion = |shares: &Vec<f64>| neutral.map_or(1.0, |at| (1.0 - shares[at]).max(1e-9));
    scores.iter().map(opinion).collect()
}

/// The chance that a text holds an opinion. Among many facts one will always look a little like an
/// opinion, so this takes the passages' mean odds, and not the highest unless those are decisive.
fn opinion_in_any(opinions: &[f64]) -> f64 {
    let odds = opinions.iter().map(|opinion| opinion / (1.0 - opinion).max(1e-9));
    let mean = odds.clone().sum::<f64>() / opinions.len() as f64;
    let odds = odds.fold(mean, |most, own| most.max(own / DECISIVE_ODDS));
    odds / (1.0 + odds)
}

/// A text's probabilities from its passages': the mean of their logits. A passage counts by its
/// length, and as far as it holds an opinion. The label at `neutral` gets the chance that the text
/// holds none.
pub(super) fn combine(
    passages: &[&str],
    scores: &[Vec<f64>],
    opinions: &[f64],
    neutral: Option<usize>,
) -> Vec<f64> {
    let weight = |(passage, opinion): (&&str, &f64)| passage.len() as f64 * opinion * opinion;
    let weights: Vec<f64> = passages.iter().zip(opinions).map(weight).collect();
    let total: f64 = weights.iter().sum();
    let logit = |label: usize| {
        let term = |(weight, shares): (&f64, &Vec<f64>)| weight * libm::log(shares[label] + 1e-300);
        weights.iter().zip(scores).map(term).sum::<f64>() / total
    };
    let logits: Vec<f64> =
        (0..scores[0].len()).filter(|&at| Some(at) != neutral).map(logit).collect();
    let has_opinion = neutral.map_or(1.0, |_| opinion_in_any(opinions));
    let mut shares =
        Vec::from_iter(softmax(logits.into_iter()).iter().map(|own| own * has_opinion));
    neutral.inspect(|&at| shares.insert(at, 1.0 - has_opinion));
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combine(passages: &[&str], scores: &[Vec<f64>], neutral: Option<usize>) -> Vec<f64> {
        super::combine(passages, scores, &opinions(scores, neutral), neutral)
    }

    #[test]
    fn facts_do_not_drown_an_opinion_nor_make_one() {
        let (fact, complaint) = (vec![0.04, 0.95, 0.01], vec![0.01, 0.01, 0.98]);
        let mut scores = vec![fact; 40];
        assert!(combine(&["a fact"; 40], &scores, Some(1))[1] > 0.94);
        scores[10] = vec![0.7, 0.25, 0.05];
        assert!(combine(&["a fact"; 40], &scores, Some(1))[1] > 0.7);
        scores[10] = scores[0].clone();
        scores[20] = complaint;
        let shares = combine(&["a text"; 40], &scores, Some(1));
        assert!(shares[2] > 0.8 && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{shares:?}");
    }

    #[test]
    fn a_longer_passage_counts_for_more_and_a_failure_is_not_hidden() {
        let scores = [vec![0.9, 0.1], vec![0.1, 0.9]];
        assert!(combine(&["short", "far, far longer"], &scores, None)[1] > 0.7);
        let failed = [vec![0.5, 0.5], vec![f64::NAN; 2]];
        for neutral in [None, Some(1)] {
            assert!(combine(&["a", "b"], &failed, neutral)[0].is_nan());
        }
    }

    #[test]
    fn a_text_past_the_budget_keeps_its_start_and_end() {
        let characters = |text: &str| text.chars().count();
        for unit in ["a", "好", "a😀 "] {
            let text = format!("<{}>", unit.repeat(500));
            for budget in [2, 3, 7, 100] {
                let read = ReadText::within(&text, budget, characters);
                assert!(read.truncated && characters(&read.text) <= budget, "{unit} {budget}");
                assert!(read.text.starts_with('<') && read.text.ends_with('>'));
            }
            assert!(!ReadText::within(&text, characters(&text), characters).truncated);
        }
        // Even one character may be more tokens than the budget.
        for (text, kept) in [("😀aa", "😀a"), ("aa😀", "a😀"), ("😀 ok", "😀k"), ("😀", "😀")]
        {
            assert_eq!(ReadText::within(text, 3, str::len).text, kept);
        }
        assert_eq!(ReadText::within("😀😀😀", 2, str::len).text, "😀😀");
    }
}
