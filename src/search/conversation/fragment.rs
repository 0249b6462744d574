//! Makes a whole question of a fragment such as "And the large one?" and the question before it.

use super::LastAnswer;
use super::wording::Wording;
use crate::index::Index;
use crate::retrieval::top_indices;
use crate::terms::{fold, terms};
use std::cmp::Reverse;
use std::ops::Range;

impl Index {
    /// `subject` is what the last answer was about, in the visitor's words.
    pub(super) fn completed(
        &self,
        fragment: &str,
        last: &LastAnswer,
        subject: Option<&str>,
    ) -> Option<String> {
        let (earlier, new) = (Wording::new(&last.question), Wording::new(fragment));
        let runs = new.runs(|_| true);
        let phrase = new.text(runs.first()?.start..runs.last()?.end);
        let appended = format!("{} {fragment}?", earlier.text(earlier.all()));
        let target = self.passage_with(&phrase, &last.question);
        let preposition = new.opening_preposition();
        // "And for" can bring in anything, where "and on" or "and to" names its place in the question.
        if let Some(preposition) = preposition.filter(|&own| own != "for") {
            let old = earlier.object_of(preposition, |term| self.lacks(target, term));
            return Some(old.map_or(appended, |old| earlier.replaced(old, &phrase) + "?"));
        }
        if let Some(old) = self.displaced(&earlier, &phrase, target, last) {
            return Some(earlier.replaced(old, &phrase) + "?");
        }
        let was_quoted =
            target.is_some_and(|own| last.quote.contains(self.passage(own).text().trim()));
        Some(match subject {
            // "And the weight?" asks something else of the same thing.
            Some(subject) if preposition.is_none() && !was_quoted => format!("{subject} {phrase}?"),
            _ => appended,
        })
    }

    /// Of the passages that have some of `phrase`, the one that best fits it and the earlier question.
    fn passage_with(&self, phrase: &str, earlier: &str) -> Option<usize> {
        let [new, old] = [phrase, earlier].map(|text| self.keywords().matches(&fold(text)).bm25);
        let score = |(&new, old): (&f32, f32)| if new > 0.0 { 2.0 * new + old } else { 0.0 };
        top_indices(&Vec::from_iter(new.iter().zip(old).map(score)), 1).pop()
    }

    fn lacks(&self, target: Option<usize>, term: &str) -> bool {
        target.is_none_or(|own| !self.keywords().occurs(term, &(own..own + 1)))
    }

    /// The words of the earlier question that `phrase` takes the place of. They are the ones that the
    /// target passage lacks, and most likely those that the last answer had.
    fn displaced(
        &self,
        earlier: &Wording,
        phrase: &str,
        target: Option<usize>,
        last: &LastAnswer,
    ) -> Option<Range<usize>> {
        let answered = terms(&fold(&[&*last.title, &last.heading, &last.quote].join("\n")));
        let is_lacking = |term: &str| self.lacks(target, term);
        let lacking = earlier
            .all()
            .filter_map(|at| Some((at, earlier.term(at).filter(|term| is_lacking(term))?)));
        let (at, old) = lacking.max_by_key(|&(at, term)| {
            // "We ship to the whole EU" answers "Do you ship to France?" without the word that changes.
            let is_likely = answered.contains(term) || earlier.follows_preposition(at);
            (is_likely, Reverse(self.keywords().holders(term)))
        })?;
        let [new, title] = [phrase, &last.title].map(|text| terms(&fold(text)));
        let goes_too = |term: &str| {
            term == old
                || new.contains(term)
                || target.is_some() && is_lacking(term) && title.contains(term)
        };
        earlier.runs(goes_too).into_iter().find(|run| run.contains(&at))
    }
}
