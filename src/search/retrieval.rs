//! Chooses the few passages that the reranker has time to read.

use super::encoders::Encoders;
use super::index::Index;
use super::keywords::Matches;
use super::terms::fold;
use super::vector::QueryVector;
use super::weights::Settings;
use emochat_core::Result;

/// The reranker reads this many passages, which is most of a question's time.
const RERANKED: usize = 8;
/// This many of them are chosen by embedding alone, and this many by keywords alone.
const BY_MEANING: usize = 2;
const BY_KEYWORDS: usize = 1;
/// Scales the score of a section's first sentence, which most often answers its heading.
const OPENING_WEIGHT: f32 = 1.07;
/// Scales the score of a scrap such as "Tip" or "For example:", which is found by its headings alone.
const SCRAP_WEIGHT: f32 = 0.85;
const SCRAP_BYTES: usize = 20;
/// Scales the scores of the page that a pronoun stands for.
const SUBJECT_WEIGHT: f32 = 1.5;
/// The best passage of the page in focus is read too, if it has this share of the best score.
const FOCUS_SHARE: f32 = 0.6;

/// How every passage fits a question, before reranking.
pub(super) struct Retrieval {
    pub matches: Matches,
    pub section_bm25: Vec<f32>,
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
        settings: &Settings,
    ) -> Result<Retrieval> {
        let matches = self.keywords().matches(&fold(question));
        let query = encoders.map(|encoders| encoders.embed(&[question])).transpose()?;
        let query = query.and_then(|mut vectors| vectors.pop());
        let query = query.map(|own| QueryVector::new(&own));
        let [paragraph_bm25, section_bm25] =
            self.bounds().each_ref().map(|bounds| matches.bm25_within(bounds));
        let [own_share, paragraph_share, section_share] = settings.keyword_shares;
        let about = subject.map(|page| self.passages_of(page)).unwrap_or_default();
        let score = |(passage, bm25): (usize, &f32)| {
            let found = self.passage(passage);
            let cosine =
                query.as_ref().zip(found.vector).map_or(0.0, |(query, own)| query.cosine(own));
            let weight = match found.place_in_section {
                0 => OPENING_WEIGHT,
                _ if found.text().len() < SCRAP_BYTES && found.paragraph.is_prose() => SCRAP_WEIGHT,
                _ => 1.0,
            };
            let bm25 = own_share * bm25
                + paragraph_share * paragraph_bm25[passage]
                + section_share * section_bm25[passage];
            let weight = if about.contains(&passage) { weight * SUBJECT_WEIGHT } else { weight };
            (cosine, weight * (bm25 + settings.cosine_weight * cosine))
        };
        let (cosines, scores): (Vec<_>, Vec<_>) =
            matches.bm25.iter().enumerate().map(score).unzip();
        let copy_weights = self.repeats().weights(&scores);
        let scores = weighted(&scores, &copy_weights);
        Ok(Retrieval { matches, section_bm25, cosines, copy_weights, scores })
    }

    /// The passages to rerank. `focus` is a page.
    pub(super) fn shortlist(&self, retrieval: &Retrieval, focus: Option<usize>) -> Vec<usize> {
        let Retrieval { matches, cosines, copy_weights, scores, .. } = retrieval;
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
