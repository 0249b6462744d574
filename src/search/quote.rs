//! The result of a search: a quote that answers the question, if there is one, and the best pages.

use super::code_lines::code_lines;
use super::conversation::Context;
use super::encoders::Encoders;
use super::index::{Index, Passage};
use super::link::link;
use super::ranking::{Candidate, Ranking};
use super::retrieval::top_indices;
use super::script::{Legibility, legibility};
use super::terms::fold;
use emochat_core::limits::SEARCH_RESULTS;
use emochat_core::{Language, Result, ensure, is_small_talk};
use serde::Serialize;

const DEFAULT_RESULTS: usize = 10;

/// Where a text was found, and how well it fits the question.
#[derive(Serialize)]
pub struct Source {
    /// The id, if the text is from a note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub url: String,
    pub title: String,
    pub heading: String,
    pub score: f64,
}

/// A page's best passage.
#[derive(Serialize)]
pub struct Hit {
    pub text: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Serialize)]
pub struct Quote {
    pub quote: String,
    /// The numbers, from 0, of the quote's lines that are code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<usize>,
    /// The question that it answers, with whatever a follow-up took over from the one before.
    pub question: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub answer: Option<Quote>,
    /// One for each page, best first. The answer's page is the first.
    pub hits: Vec<Hit>,
    pub is_small_talk: bool,
    /// The site's language, if the question is in one that cannot be read. There is no answer then.
    pub ask_in: Option<Language>,
}

impl Index {
    /// Searches the index. It uses keywords alone if there are no `encoders`, or if a page has no
    /// vectors yet.
    pub fn find(
        &self,
        question: &str,
        limit: Option<usize>,
        context: &Context,
        encoders: Option<&dyn Encoders>,
    ) -> Result<Findings> {
        let limit = limit.unwrap_or(DEFAULT_RESULTS);
        ensure!(
            (1..=SEARCH_RESULTS).contains(&limit),
            InvalidOption,
            "The limit must be from 1 to {SEARCH_RESULTS}, not {limit}."
        );
        let is_small_talk = is_small_talk(question);
        let (question, ranking, ask_in) = self.consider(question, context, encoders)?;
        let may_answer = !is_small_talk && ask_in.is_none();
        let answer = ranking.candidates.first().filter(|best| best.is_answer && may_answer);
        let hits = self.hits(&ranking, limit, &question);
        let answer = answer.map(|best| {
            let Hit { text, source } = self.hit(best.quoted.clone(), best.score, &question);
            let code = code_lines(&text, self.passage(best.passage).page);
            Quote { quote: text, code, question, source }
        });
        Ok(Findings { answer, hits, is_small_talk, ask_in: ask_in.filter(|_| !is_small_talk) })
    }

    /// Every reranked passage with its quote, for fitting the weights. There are none for a text that
    /// would get no answer whatever they scored.
    pub fn candidates(
        &self,
        question: &str,
        encoders: Option<&dyn Encoders>,
    ) -> Result<Vec<(String, Candidate)>> {
        let (_, ranking, ask_in) = self.consider(question, &Context::default(), encoders)?;
        let may_answer = !is_small_talk(question) && ask_in.is_none();
        let candidates = ranking.candidates.into_iter().filter(|_| may_answer);
        Ok(candidates
            .map(|own| (self.hit(own.quoted.clone(), own.score, question).text, own))
            .collect())
    }

    /// The question as it is understood, its ranking, and the language to ask it in if it cannot be read.
    fn consider(
        &self,
        question: &str,
        context: &Context,
        encoders: Option<&dyn Encoders>,
    ) -> Result<(String, Ranking, Option<Language>)> {
        let understood = self.understand(question, context)?;
        let (encoders, ask_in) =
            match legibility(&fold(question), self.keywords(), encoders.map(Encoders::set)) {
                Legibility::Legible => (encoders, None),
                Legibility::ByKeywords => (None, None),
                Legibility::Foreign(language) => (None, Some(language)),
            };
        let ranking = self.rank(&understood, encoders)?;
        Ok((understood.standalone, ranking, ask_in))
    }

    fn hits(
        &self,
        Ranking { candidates, retrieval_scores }: &Ranking,
        limit: usize,
        question: &str,
    ) -> Vec<Hit> {
        let reranked = candidates.iter().map(|own| (own.passage, own.quoted.clone(), own.score));
        // Passages that were not reranked keep their retrieval order, with scores below the last
        // reranked one.
        let floor = candidates.last().map_or(0.0, |last| last.score);
        let rest = top_indices(retrieval_scores, 50 * limit).into_iter();
        let rest = rest.map(|own| {
            (own, own..own + 1, floor * retrieval_scores[own] / (1.0 + retrieval_scores[own]))
        });
        let mut pages = Vec::new();
        let is_new = |&(passage, ..): &(usize, _, _)| {
            let page = std::ptr::from_ref(self.passage(passage).page);
            !pages.contains(&page) && {
                pages.push(page);
                true
            }
        };
        reranked
            .chain(rest)
            .filter(is_new)
            .take(limit)
            .map(|(_, quoted, score)| self.hit(quoted, score, question))
            .collect()
    }

    fn hit(&self, passages: std::ops::Range<usize>, score: f32, question: &str) -> Hit {
        let Passage { page, paragraph, sentence, .. } = self.passage(passages.start);
        let text = paragraph.sentences[sentence..][..passages.len()].concat();
        let source = Source {
            id: page.id.clone(),
            url: link(page, paragraph, &text),
            title: page.title.clone(),
            heading: paragraph.heading.clone(),
            score: (f64::from(score) * 1e6).round() / 1e6,
        };
        Hit { text: self.excerpt(passages, question), source }
    }
}
