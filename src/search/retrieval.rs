//! Chooses the few passages that the reranker has time to read.

use super::encoders::{EncoderSet, Encoders};
use super::index::Index;
use super::keywords::Matches;
use super::terms::fold;
use super::vector::QueryVector;
use emochat_core::Result;

/// The reranker reads this many passages, which is most of a question's time.
const RERANKED: usize = 8;
/// This many of them are chosen by embedding alone, and this many by keywords alone.
const BY_MEANING: usize = 2;
const BY_KEYWORDS: usize = 1;
/// Scales the score of a section's first sentence, which most often answers its heading.
const OPENING_WEIGHT: f32 = 1.07;
/// Scales the scores of the page that a pronoun stands for.
const SUBJECT_WEIGHT: f32 = 1.5;
/// The best passage of the page in focus is read too, if it has this share of the best score.
const FOCUS_SHARE: f32 = 0.6;

/// How every passage fits a question, before reranking.
pub(super) struct Retrieval {
    pub matches: Matches,
    pub cosines: Vec<f32>,
    /// Less than 1 for the copies of a sentence that another page has a better copy of.
    pub copy_weights: Vec<f32>,
    pub scores: Vec<f32>,
}

/// The indices of the `count` highest scores above 0, highest first.
pub(super) fn top_indices(scores: &[f32], count: usize) -> Vec<usize> {
    let mut places: Vec<_> = (0..scores.len()).filter(|&place| scores[place] > 0.0).collect();
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    if count < places.len() {
        places.select_nth_unstable_by(count, order);
        places.truncate(count);
    }
    places.sort_unstable_by(order);
    places
}

fn weighted(scores: &[f32], weights: &[f32]) -> Vec<f32> {
    scores.iter().zip(weights).map(|(score, weight)| score * weight).collect()
}

impl Index {
    /// `subject` is the page that the question is known to be about.
    pub(super) fn retrieve(
        &self,
        question: &str,
        subject: Option<usize>,
        encoders: Option<&dyn Encoders>,
    ) -> Result<Retrieval> {
        let matches = self.keywords().matches(&fold(question));
        let query = encoders.map(|encoders| encoders.embed(question)).transpose()?;
        let query = query.map(|own| QueryVector::new(&own));
        // Beside BM25, the English embedder is worth more than the multilingual one.
        let is_multilingual = encoders.map(Encoders::set).is_some_and(EncoderSet::is_multilingual);
        let cosine_weight = if is_multilingual { 1.5 } else { 4.0 };
        let about = subject.map(|page| self.passages_of(page)).unwrap_or_default();
        let score = |(passage, bm25): (usize, &f32)| {
            let found = self.passage(passage);
            let cosine =
                query.as_ref().zip(found.vector).map_or(0.0, |(query, own)| query.cosine(own));
            let weight = if found.place_in_section == 0 { OPENING_WEIGHT } else { 1.0 };
            let weight = if about.contains(&passage) { weight * SUBJECT_WEIGHT } else { weight };
            (cosine, weight * (bm25 + cosine_weight * cosine))
        };
        let (cosines, scores): (Vec<_>, Vec<_>) =
            matches.bm25.iter().enumerate().map(score).unzip();
        let copy_weights = self.repeats().weights(&scores);
        Ok(Retrieval { matches, cosines, scores: weighted(&scores, &copy_weights), copy_weights })
    }

    /// The passages to rerank. `focus` is a page.
    pub(super) fn shortlist(&self, retrieval: &Retrieval, focus: Option<usize>) -> Vec<usize> {
        let Retrieval { matches, cosines, copy_weights, scores } = retrieval;
        let best = top_indices(scores, RERANKED);
        let in_focus = focus.map(|page| self.passages_of(page)).and_then(|page| {
            let own = page.start + top_indices(&scores[page], 1).pop()?;
            (scores[own] >= FOCUS_SHARE * scores[best[0]]).then_some(own)
        });
        let by_meaning = top_indices(&weighted(cosines, copy_weights), BY_MEANING);
        let by_keywords = top_indices(&weighted(&matches.bm25, copy_weights), BY_KEYWORDS);
        let mut chosen = Vec::new();
        for passage in in_focus.into_iter().chain(by_meaning).chain(by_keywords).chain(best) {
            if chosen.len() < RERANKED && !chosen.contains(&passage) {
                chosen.push(passage);
            }
        }
        chosen
    }
}
