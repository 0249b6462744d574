//! Widens the sentences that were found to the whole answer: their list, their table's rows, or what
//! their colon promises.

mod bubble;
mod list;
mod table;

use super::index::Index;
use super::page::Paragraph;
use super::sentences::{announces, ends_in_colon, is_unfinished};
use super::terms::{fold, terms};
use bubble::Bubble;
use emochat_core::is_han;
use std::collections::BTreeSet;
use std::ops::Range;

#[cfg(feature = "indexer")]
pub(crate) use table::CELL_SEPARATOR;

/// The words that join two blocks of code are at most this long.
const JOINT_BYTES: usize = 40;

/// The sentences that were found, in their page.
struct Excerpt<'a> {
    paragraphs: &'a [Paragraph],
    /// The paragraph that was found, and the sentences in it.
    own: usize,
    sentences: Range<usize>,
    /// The question, folded.
    question: &'a str,
    /// Gives the question's terms that a paragraph or its context holds.
    shared_terms: &'a dyn Fn(usize) -> BTreeSet<&'a str>,
}

impl Index {
    /// The text to quote for `passages`, which are in one paragraph. It may have several lines.
    pub(super) fn excerpt(&self, passages: Range<usize>, question: &str) -> String {
        let found = self.passage(passages.start);
        let paragraphs = &found.page.paragraphs[..];
        let own = paragraphs.element_offset(found.paragraph).expect("it is one of its page's");
        let mut starts = vec![0];
        for paragraph in paragraphs {
            starts.push(starts[starts.len() - 1] + paragraph.sentences.len());
        }
        let first = passages.start - found.sentence - starts[own];
        let question = fold(question);
        let mut asked = terms(&question);
        // One Chinese character is in too many words to single anything out.
        asked.retain(|term| term.chars().count() > 1 || !term.starts_with(is_han));
        let shared_terms = |at: usize| {
            let passages = first + starts[at]..first + starts[at + 1];
            let terms = asked.iter().map(String::as_str);
            terms.filter(|term| self.keywords().occurs(term, &passages)).collect()
        };
        let sentences = found.sentence..found.sentence + passages.len();
        Excerpt { paragraphs, own, sentences, question: &question, shared_terms: &shared_terms }
            .bubble()
            .text()
    }
}

impl<'a> Excerpt<'a> {
    fn bubble(&self) -> Bubble<'a> {
        let own = &self.paragraphs[self.own];
        if own.is_row() {
            let table = self.table_around(self.own);
            return self.with_rows(self.opened_for(table.start), table);
        }
        if own.depth > 0 {
            return self.list_of_own();
        }
        let before = self.paragraphs[..self.own].last();
        let completes_colon = self.sentences.start == 0
            && before.is_some_and(|before| ends_in_colon(before.last_sentence()));
        let mut bubble = match own.is_code || completes_colon {
            true => self.opened_for(self.own),
            false => Bubble::new(self.paragraphs, &own.lead),
        };
        if !own.is_code {
            bubble.insert(self.own, self.found_text());
            let is_at_end = self.sentences.end == own.sentences.len();
            return if is_at_end { self.with_what_follows(bubble) } else { bubble };
        }
        match bubble.add_all(self.own..self.own + 1) {
            true => self.add_further_steps(&mut bubble, self.own + 1),
            false => bubble.add_abridged(self.own..self.own + 1),
        }
        bubble
    }

    /// One sentence may run on through several blocks of code, joined by "and then" or by "or".
    fn add_further_steps(&self, bubble: &mut Bubble, mut start: usize) {
        while let [joint, code, ..] = &self.paragraphs[start..]
            && let [words] = &joint.sentences[..]
            && words.len() <= JOINT_BYTES
            && joint.is_prose()
            && !words.starts_with(char::is_uppercase)
            && code.is_code
            && code.heading == self.paragraphs[self.own].heading
            && bubble.add_all(start..start + 2)
        {
            start += 2;
        }
    }

    fn found_text(&self) -> String {
        self.paragraphs[self.own].sentences[self.sentences.clone()].concat()
    }

    /// A bubble that opens with the sentence that introduces the paragraph at `start`.
    fn opened_for(&self, start: usize) -> Bubble<'a> {
        let first = &self.paragraphs[start];
        let before = self.paragraphs[..start].last().filter(|before| {
            before.is_prose() && before.heading == first.heading && !first.is_row()
        });
        let lead = Some(first.lead.as_str()).filter(|lead| !lead.is_empty());
        let opening = lead.or(before.map(Paragraph::last_sentence));
        Bubble::new(self.paragraphs, opening.unwrap_or_default())
    }

    /// Adds what the last sentence of the found paragraph introduces.
    fn with_what_follows(&self, mut bubble: Bubble<'a>) -> Bubble<'a> {
        let (own, start) = (&self.paragraphs[self.own], self.own + 1);
        let Some(next) = self.paragraphs.get(start) else { return bubble };
        let opening = own.last_sentence();
        let is_led = |other: &Paragraph| other.lead.contains(opening);
        // Tabs, terms and subsections are under headings of their own.
        let is_within = |other: &Paragraph| {
            other.heading != own.heading
                && other.heading.starts_with(&own.heading)
                && other.is_in_panel == next.is_in_panel
        };
        if next.heading != own.heading && !(is_within(next) && ends_in_colon(opening)) {
            return bubble;
        }
        let is_promised = announces(opening) || is_led(next);
        if next.is_row() {
            return match is_promised {
                true => self.with_rows(bubble, self.table_around(start)),
                false => bubble,
            };
        }
        let is_question = opening.ends_with(['?', '？']);
        let body = match next {
            _ if is_within(next) => start..self.run(start, is_within).end,
            _ if is_led(next) => start..self.run(start, is_led).end,
            _ if next.depth > 0 => start..self.list_around(start, 1).end,
            _ if next.is_code => start..start + 1,
            _ if ends_in_colon(opening) => self.lines_from(start),
            _ if is_question => start..start + 1,
            _ => return bubble,
        };
        let is_whole = bubble.add_all(body.clone());
        if is_whole && next.is_code {
            self.add_further_steps(&mut bubble, body.end);
        } else if !is_whole && (is_promised || is_question) {
            bubble.add_abridged(body);
        }
        bubble
    }

    /// The paragraphs from `start` that complete a colon: one, or all the lines of an address.
    fn lines_from(&self, start: usize) -> Range<usize> {
        let heading = &self.paragraphs[start].heading;
        let lines = self.paragraphs[start..]
            .iter()
            .take_while(|line| line.heading == *heading && is_unfinished(line.last_sentence()));
        start..start + lines.count().max(1)
    }

    /// The paragraphs around the one at `at` that all belong with it.
    fn run(&self, at: usize, belongs: impl Fn(&Paragraph) -> bool) -> Range<usize> {
        let before = self.paragraphs[..at].iter().rev().take_while(|other| belongs(other));
        let after = self.paragraphs[at + 1..].iter().take_while(|other| belongs(other));
        at - before.count()..at + 1 + after.count()
    }

    /// For each of these paragraphs, the question's terms that it has and some other lacks.
    fn telling_terms(&self, paragraphs: Range<usize>) -> Vec<BTreeSet<&'a str>> {
        let shared = Vec::from_iter(paragraphs.map(self.shared_terms));
        let common = shared.iter().cloned().reduce(|a, b| &a & &b).unwrap_or_default();
        shared.iter().map(|own| own - &common).collect()
    }
}
