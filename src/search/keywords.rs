//! BM25 over an index's passages. It is built when the index opens, so the files hold only text.

use super::script::Scripts;
use super::terms::{fold, han_terms, stem, terms, words};
use std::collections::BTreeMap;

/// BM25's k1 and b.
const K1: f32 = 1.2;
const B: f32 = 0.4;
/// Longer words are never spell-corrected.
const LONGEST_WORD: usize = 30;

#[derive(Default)]
pub(super) struct Keywords {
    /// For each term, the passages that contain it, in order, each with the term's count.
    postings: BTreeMap<String, Vec<(u32, u32)>>,
    /// Maps each word, as the site spells it, to its stem.
    spellings: BTreeMap<String, String>,
    lengths: Vec<f32>,
    pub scripts: Scripts,
}

/// How the passages match one question.
pub(super) struct Matches {
    /// Each passage's BM25 score, relative to that of a passage with each of the question's terms once.
    pub bm25: Vec<f32>,
    /// For each term of the question, its share of their IDF and the passages that hold it.
    pub terms: Vec<(f32, Vec<u32>)>,
}

/// BM25's weight of a term that occurs `count` times in a text of `length` times the mean length.
fn frequency(count: f32, length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 + B * (length - 1.0)))
}

impl Matches {
    /// For each passage, the BM25 score of the paragraph or section that it is in. `bounds` are where
    /// each of those starts, and where the last one ends.
    pub fn bm25_within(&self, bounds: &[usize]) -> Vec<f32> {
        let mean_length = self.bm25.len() as f32 / (bounds.len() - 1) as f32;
        let mut scores = vec![0.0; self.bm25.len()];
        for (share, holders) in &self.terms {
            let mut rest = &holders[..];
            while let Some(&first) = rest.first() {
                let next = bounds.partition_point(|&bound| bound <= first as usize);
                let span = bounds[next - 1]..bounds[next];
                let count = rest.partition_point(|&holder| (holder as usize) < span.end);
                let gain = share * frequency(count as f32, span.len() as f32 / mean_length);
                scores[span].iter_mut().for_each(|score| *score += gain);
                rest = &rest[count..];
            }
        }
        scores
    }

    /// The share of the question's terms, weighted by IDF, that occur in these passages.
    pub fn coverage(&self, passages: std::ops::Range<usize>) -> f32 {
        let is_there = |holders: &[u32]| {
            let first = holders.partition_point(|&holder| (holder as usize) < passages.start);
            holders.get(first).is_some_and(|&holder| (holder as usize) < passages.end)
        };
        self.terms
            .iter()
            .filter(|(_, holders)| is_there(holders))
            .fold(0.0, |sum, (share, _)| sum + share)
    }
}

impl Keywords {
    pub fn new(passages: impl Iterator<Item = String>) -> Self {
        let mut keywords = Self::default();
        for (passage, text) in (0..).zip(passages) {
            let folded = fold(&text);
            keywords.scripts.add(&folded);
            let mut terms = han_terms(&folded);
            for word in words(&folded) {
                terms.push(
                    keywords.spellings.entry(word.into()).or_insert_with(|| stem(word)).clone(),
                );
            }
            keywords.lengths.push(terms.len() as f32);
            for term in terms {
                let posting = keywords.postings.entry(term).or_default();
                match posting.last_mut() {
                    Some((last, count)) if *last == passage => *count += 1,
                    _ => posting.push((passage, 1)),
                }
            }
        }
        keywords
    }

    /// If the site lacks `word`, returns the site's word that it is most likely a typo of.
    pub fn correction(&self, word: &str) -> Option<&str> {
        let is_word =
            (4..=LONGEST_WORD).contains(&word.len()) && word.chars().all(char::is_alphabetic);
        if !is_word || self.postings.contains_key(&stem(word)) {
            return None;
        }
        let (max_edits, first) =
            (if word.len() >= 8 { 2 } else { 1 }, &word[..word.ceil_char_boundary(1)]);
        let alike =
            self.spellings.range(first.to_owned()..).take_while(|(own, _)| own.starts_with(first));
        alike
            .filter(|(own, _)| own.len().abs_diff(word.len()) <= max_edits)
            .map(|(own, stem)| {
                (strsim::osa_distance(own, word), usize::MAX - self.postings[stem].len(), own)
            })
            .min()
            .and_then(|(distance, _, own)| (distance <= max_edits).then_some(own.as_str()))
    }

    /// How many passages hold the term.
    pub fn holders(&self, term: &str) -> usize {
        self.postings.get(term).map_or(0, Vec::len)
    }

    /// Whether any of these passages holds the term.
    pub fn occurs(&self, term: &str, passages: &std::ops::Range<usize>) -> bool {
        let posting = self.postings.get(term).map_or(&[][..], Vec::as_slice);
        let first = posting.partition_point(|&(holder, _)| (holder as usize) < passages.start);
        posting.get(first).is_some_and(|&(holder, _)| (holder as usize) < passages.end)
    }

    pub fn matches(&self, folded: &str) -> Matches {
        let terms = terms(folded);
        let passages = self.lengths.len() as f32;
        let mean_length = self.lengths.iter().sum::<f32>() / passages;
        let postings: Vec<&[_]> = terms
            .iter()
            .map(|term| self.postings.get(term).map_or(&[][..], Vec::as_slice))
            .collect();
        let idf = |posting: &[_]| libm::logf((passages + 1.0) / (posting.len() as f32 + 0.5));
        let total: f32 = postings.iter().map(|posting| idf(posting)).sum();

        let mut matches = Matches { bm25: vec![0.0; self.lengths.len()], terms: Vec::new() };
        for posting in postings {
            let share = idf(posting) / total;
            for &(passage, count) in posting {
                let length = self.lengths[passage as usize] / mean_length;
                matches.bm25[passage as usize] += share * frequency(count as f32, length);
            }
            matches.terms.push((share, posting.iter().map(|&(passage, _)| passage).collect()));
        }
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::Matches;

    #[test]
    fn terms_in_neighbouring_sentences_add_up_in_their_paragraph() {
        let terms = vec![(0.5, vec![0, 2]), (0.5, vec![1])];
        let matches = Matches { bm25: vec![0.0; 6], terms };
        assert_eq!(matches.bm25_within(&[0, 2, 4, 6]), [1.0, 1.0, 0.5, 0.5, 0.0, 0.0]);
    }
}
