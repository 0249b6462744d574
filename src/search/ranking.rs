//! Puts the retrieved passages in order, and decides whether the first is an answer.

use super::conversation::Question;
use super::encoders::Encoders;
use super::index::{Index, Passage};
use super::page::in_context;
use super::question::corrected;
use super::retrieval::Retrieval;
use super::terms::{fold, is_personal, log_length, terms};
use super::weights::{Signals, Weights};
use emochat_core::Result;
use serde::Serialize;
use std::collections::BTreeSet;
use std::ops::Range;

/// A quote takes in further sentences of its paragraph while it has at most this many, and these bytes.
const QUOTE_SENTENCES: usize = 3;
const QUOTE_BYTES: usize = 600;
/// The reranker reads outer headings only while all the headings have at most this many bytes.
const HEADING_BYTES: usize = 48;
/// What a passage that may not be the answer loses in merit, and the share of its score that it keeps.
const BARRED_LOSS: f32 = 3.0;
const BARRED_SHARE: f32 = 0.5;
/// What an answer on the page in focus gains in merit.
const FOCUS_GAIN: f32 = 1.0;

/// A passage that may be the answer.
#[derive(Serialize)]
pub struct Candidate {
    pub(super) passage: usize,
    /// The passages to quote: itself, and perhaps its neighbours.
    pub(super) quoted: Range<usize>,
    /// What the reranker reads.
    text: String,
    signals: Signals,
    /// It is a lesser copy of a sentence, is about another thing or version, or was found by its title alone.
    is_barred: bool,
    merit: f32,
    /// The probability that its quote is right, but never more than that of the candidate before it.
    pub(super) score: f32,
    pub(super) is_answer: bool,
}

pub(super) struct Ranking {
    /// Best first. Only the first can be an answer.
    pub candidates: Vec<Candidate>,
    /// Every passage's score before reranking.
    pub retrieval_scores: Vec<f32>,
}

impl Index {
    pub(super) fn rank(
        &self,
        question: &Question,
        encoders: Option<&dyn Encoders>,
    ) -> Result<Ranking> {
        let Question { text, focus, is_about_focus, .. } = question;
        let encoders =
            encoders.filter(|_| self.is_embedded() && text.contains(char::is_alphanumeric));
        let text = corrected(text, self.keywords(), encoders);
        let subject = focus.filter(|_| *is_about_focus);
        let weights = Weights::of(encoders.map(Encoders::set), self.sentences());
        let retrieval = self.retrieve(&text, subject, encoders, &weights.settings)?;
        let folded = fold(&text);
        let (asked, mut candidates) = (terms(&folded), Vec::new());
        let shortlist = self.shortlist(&retrieval, *focus);
        let read = Vec::from_iter(shortlist.iter().map(|&own| self.passage(own).for_reranker()));
        let relevances = match encoders {
            Some(own) => own.relevances(&text, &Vec::from_iter(read.iter().map(String::as_str)))?,
            None => vec![0.0; read.len()],
        };
        for ((passage, read), relevance) in shortlist.into_iter().zip(read).zip(relevances) {
            let page = self.page_of(passage);
            let [quoted, measured] = [QUOTE_SENTENCES, weights.settings.measured_sentences]
                .map(|most| self.with_neighbours(passage, most, &retrieval.scores));
            let is_barred = retrieval.copy_weights[passage] < 1.0
                || subject.is_some_and(|subject| self.are_rivals(subject, page))
                || self.names_another_page(page, &asked)
                || self.lacks_the_version(passage, &asked)
                || encoders.is_none() && self.shares_only_its_title(passage, &asked);
            let signals = self.signals(&folded, &retrieval, passage, &measured, relevance);
            candidates.push(Candidate {
                passage,
                quoted,
                text: read,
                signals,
                is_barred,
                merit: 0.0,
                score: 0.0,
                is_answer: false,
            });
        }
        add_best_signals(&mut candidates);
        let is_in_focus = |passage| Some(self.page_of(passage)) == *focus;
        decide(&mut candidates, &weights, is_in_focus);
        Ok(Ranking { candidates, retrieval_scores: retrieval.scores })
    }

    fn signals(
        &self,
        question: &str,
        retrieval: &Retrieval,
        passage: usize,
        quoted: &Range<usize>,
        relevance: f32,
    ) -> Signals {
        let (Retrieval { matches, cosines, .. }, found) = (retrieval, self.passage(passage));
        // A short question tends to share few words with its answer.
        let (length, sentence) = (log_length(question, 8.0), fold(found.text()));
        let is_reply =
            found.place_in_section == 0 && found.paragraph.heading.ends_with(['?', '？']);
        let coverage = matches.coverage(quoted.clone());
        Signals(
            [
                ("bias", 1.0),
                ("question_length", length),
                ("relevance", relevance),
                ("relevance_by_length", relevance * length),
                ("cosine", cosines[passage]),
                ("bm25", matches.bm25[passage]),
                ("section_bm25", retrieval.section_bm25[passage]),
                ("quote_coverage", coverage),
                ("coverage_by_length", coverage * length),
                ("paragraph_coverage", matches.coverage(self.paragraph_around(passage))),
                ("site_coverage", matches.coverage(0..cosines.len())),
                ("sentence_length", log_length(&sentence, 40.0)),
                ("personal", f32::from(is_personal(question) || is_personal(&sentence))),
                ("place_in_section", libm::logf(1.0 + found.place_in_section.min(8) as f32)),
                ("opens_reply", f32::from(is_reply)),
            ]
            .into(),
        )
    }

    /// Whether the question names only versions that are elsewhere on the site. To the encoders, 2.4.1 and
    /// 4.1.2 are much the same.
    fn lacks_the_version(&self, passage: usize, asked: &BTreeSet<String>) -> bool {
        let (keywords, page) = (self.keywords(), self.passages_of(self.page_of(passage)));
        let is_version =
            |term: &&String| term.matches('.').count() > 1 && keywords.holders(term) > 0;
        let mut versions = asked.iter().filter(is_version).peekable();
        versions.peek().is_some() && !versions.any(|term| keywords.occurs(term, &page))
    }

    /// Whether the question asks more than the page's title, and the passage's paragraph has none of that.
    fn shares_only_its_title(&self, passage: usize, asked: &BTreeSet<String>) -> bool {
        let rest = asked - &terms(&fold(&self.passage(passage).page.title));
        let paragraph = self.paragraph_around(passage);
        !rest.is_empty() && !rest.iter().any(|term| self.keywords().occurs(term, &paragraph))
    }

    fn paragraph_around(&self, passage: usize) -> Range<usize> {
        let Passage { paragraph, sentence, .. } = self.passage(passage);
        passage - sentence..passage - sentence + paragraph.sentences.len()
    }

    /// Extends a quote to `most` sentences, each time by the better of those next to it, since an
    /// exception often follows its rule, and a pronoun its subject.
    fn with_neighbours(
        &self,
        passage: usize,
        most: usize,
        retrieval_scores: &[f32],
    ) -> Range<usize> {
        let (paragraph, mut quoted) = (self.paragraph_around(passage), passage..passage + 1);
        let bytes = |own| self.passage(own).text().len();
        while quoted.len() < most {
            let room = QUOTE_BYTES.saturating_sub(quoted.clone().map(bytes).sum());
            let fits = |other: &usize| paragraph.contains(other) && bytes(*other) <= room;
            let neighbours = [quoted.start.wrapping_sub(1), quoted.end].into_iter().filter(fits);
            let better =
                |a: &usize, b: &usize| retrieval_scores[*a].total_cmp(&retrieval_scores[*b]);
            let Some(other) = neighbours.max_by(better) else { break };
            quoted = quoted.start.min(other)..quoted.end.max(other + 1);
        }
        quoted
    }
}

/// Adds what the candidates say together: whether any is relevant, and how far ahead each one is.
fn add_best_signals(candidates: &mut [Candidate]) {
    let allowed = candidates.iter().filter(|own| !own.is_barred);
    let [relevances, cosines] = ["relevance", "cosine"]
        .map(|name| Vec::from_iter(allowed.clone().map(|own| own.signals.0[name])));
    let mean_cosine = cosines.iter().sum::<f32>() / cosines.len().max(1) as f32;
    let best = relevances.iter().copied().reduce(f32::max);
    // With few candidates, the missing ones count as doubtful.
    let runners_up = relevances.iter().map(|own| own.max(-3.0) + 3.0).sum::<f32>()
        - best.map_or(0.0, |own| own.max(-3.0) + 3.0);
    for Candidate { signals: Signals(signals), .. } in candidates {
        signals.insert("best_relevance", best.unwrap_or(signals["relevance"]));
        signals.insert("other_relevance", runners_up / 7.0);
        signals.insert("mean_cosine", mean_cosine);
    }
}

fn decide(candidates: &mut [Candidate], weights: &Weights, is_in_focus: impl Fn(usize) -> bool) {
    for own in candidates.iter_mut() {
        (own.merit, own.score) = (weights.merit(&own.signals), weights.probability(&own.signals));
        if own.is_barred {
            (own.merit, own.score) = (own.merit - BARRED_LOSS, own.score * BARRED_SHARE);
        } else if own.score > weights.bar && is_in_focus(own.passage) {
            own.merit += FOCUS_GAIN;
        }
    }
    candidates.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    let first_allowed = candidates.iter().position(|own| !own.is_barred);
    if let Some(answer) = first_allowed.filter(|&at| candidates[at].score > weights.bar) {
        candidates[..=answer].rotate_right(1);
        candidates[0].is_answer = true;
    }
    for at in 1..candidates.len() {
        candidates[at].score = candidates[at].score.min(candidates[at - 1].score);
    }
}

impl Passage<'_> {
    /// The sentence under its title and innermost headings. Numbers such as "4.2." only cost time.
    fn for_reranker(&self) -> String {
        let mut headings = self.paragraph.heading.rsplit(" › ").map(unnumbered);
        let mut heading = headings.next().unwrap_or_default().to_owned();
        for outer in headings {
            if outer.len() + heading.len() > HEADING_BYTES {
                break;
            }
            heading = format!("{outer} › {heading}");
        }
        in_context(unnumbered(&self.page.title), &heading, self.paragraph, self.text())
    }
}

/// A heading without "Chapter 4.", "第 4 章" or "4.2.". A version such as "2.4.1" has no last dot, and stays.
fn unnumbered(heading: &str) -> &str {
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let rest = heading.trim_start_matches("Chapter").trim_start_matches('第').trim_start();
    let (number, name) = rest.split_at(rest.find(|c| !is_number(c)).unwrap_or(0));
    match name.trim_start().strip_prefix('章') {
        Some(name) if !number.is_empty() => name.trim_start(),
        _ if number.len() > 1 && number.ends_with('.') && name.starts_with(char::is_whitespace) => {
            name.trim_start()
        }
        _ => heading,
    }
}

#[cfg(test)]
mod tests {
    use super::unnumbered;

    #[test]
    fn a_heading_loses_its_number_and_keeps_its_version() {
        for numbered in ["Chapter 4. Tents", "第 4 章 Tents", "4.2.1. Tents"] {
            assert_eq!(unnumbered(numbered), "Tents");
        }
        for kept in ["2.4.1 is out", "100 nights", "4.", "Chapters", "第一步", ".NET", ""] {
            assert_eq!(unnumbered(kept), kept);
        }
    }
}
