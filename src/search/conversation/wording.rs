//! A question as a row of pieces that can be swapped, and the words by which it leans on an earlier one.

use crate::terms::{fold, terms};
use emochat_core::is_han;
use std::ops::Range;

/// These open a fragment such as "And the large one?".
const OPENERS: &str = "and|or|but|also|ok|okay|then|what about|how about|same for|那 么|那|还 有";
/// With one of these first, what follows an opener is a whole question.
const QUESTION_WORDS: &str = "am|are|can|could|did|do|does|has|have|how|i|is|may|should|was|what|what's|whats|\
    when|where|which|who|why|will|would";
/// A Chinese question has its question word anywhere.
const CHINESE_QUESTION_WORDS: [&str; 9] =
    ["吗", "什么", "怎", "多少", "多久", "哪", "几", "谁", "如何"];
const PREPOSITIONS: &str = "after|at|before|by|during|for|from|in|on|to|with|without";
/// These point at what the visitor is looking at.
const NEAR_PRONOUNS: &str =
    "this one|this item|this product|this|these|这 个|这 款|这 件|这 种|这 些";
/// These point at what was spoken of.
const FAR_PRONOUNS: &str =
    "that one|it|its|it's|they|them|their|those|that|它 们|它|那 个|那 款|那 件";
/// "That" is a pronoun only after one of these, or first or last. Elsewhere it opens a clause.
const BEFORE_THAT: &str = "is|does|will|was|can|would|do|get|for|about|of|with";
/// Before one of these, "it" stands for nothing, as in "is it possible to".
const AFTER_EMPTY_IT: &str =
    "possible|true|ok|okay|necessary|allowed|legal|take to|cost to|safe to|free to";
/// "This" before one of these is a time, or the site as a whole.
const AFTER_EMPTY_THIS: &str = "week|weekend|month|year|morning|afternoon|evening|site|website|shop|store|company|\
    网 站|月|星 期|周|店";

/// A word, a Chinese character, or a space or mark between them.
struct Piece<'a> {
    text: &'a str,
    folded: String,
    /// What the index would know it by. A stop word has nothing.
    term: Option<String>,
}

pub(super) struct Wording<'a>(Vec<Piece<'a>>);

pub(super) struct Pronoun {
    pub place: Range<usize>,
    pub is_near: bool,
}

fn is_break(c: char) -> bool {
    c.is_whitespace() || ",?!;:\"()，。？！；：、（）".contains(c)
}

impl<'a> Wording<'a> {
    pub fn new(question: &'a str) -> Self {
        let asked = terms(&fold(question));
        let (mut rest, mut pieces) =
            (question.trim_end_matches(|c| is_break(c) || c == '.'), Vec::new());
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c| is_break(c) || is_han(c)).unwrap_or(rest.len());
            let text;
            (text, rest) = rest.split_at(end.max(first.len_utf8()));
            let folded = fold(text).replace('’', "'");
            let is_filler = ["one", "ones", "的"].contains(&folded.as_str());
            let own = terms(&folded).into_iter().filter(|term| !is_filler && asked.contains(term));
            pieces.push(Piece { text, term: own.max_by_key(String::len), folded });
        }
        Self(pieces)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.0.len()
    }

    pub fn text(&self, place: Range<usize>) -> String {
        self.0[place].iter().map(|piece| piece.text).collect()
    }

    pub fn replaced(&self, place: Range<usize>, with: &str) -> String {
        [&self.text(0..place.start), with, &self.text(place.end..self.0.len())].concat()
    }

    pub fn term(&self, at: usize) -> Option<&str> {
        self.0[at].term.as_deref()
    }

    /// The places of the words from `start` on.
    fn words(&self, start: usize) -> impl Iterator<Item = usize> {
        (start..self.0.len()).filter(|&at| !self.0[at].text.starts_with(is_break))
    }

    /// If the words from `start` on begin with one of `phrases`, gives the place after it.
    fn after(&self, start: usize, phrases: &str) -> Option<usize> {
        phrases.split('|').find_map(|phrase| {
            let mut words = self.words(start);
            phrase.split(' ').try_fold(start, |_, word| {
                words.next().filter(|&at| self.0[at].folded == word).map(|at| at + 1)
            })
        })
    }

    /// Each run of neighbouring words whose terms are all `wanted`.
    pub fn runs(&self, wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let is_wanted = |at: &usize| self.term(*at).is_some_and(&wanted);
        let words = Vec::from_iter(self.words(0));
        let runs =
            words.chunk_by(|a, b| is_wanted(a) == is_wanted(b)).filter(|run| is_wanted(&run[0]));
        runs.map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }

    /// If the question is only a fragment, as "And for the large one?" is, gives it without its opener.
    pub fn fragment(&self) -> Option<String> {
        let start = std::iter::successors(Some(0), |&at| self.after(at, OPENERS)).last()?;
        let has_particle = self.0.last()?.text == "呢";
        let text = self.text(self.words(start).next()?..self.0.len() - usize::from(has_particle));
        let is_whole = self.after(start, QUESTION_WORDS).is_some()
            || CHINESE_QUESTION_WORDS.iter().any(|word| text.contains(word));
        ((start > 0 || has_particle) && !is_whole).then_some(text)
    }

    pub fn opening_preposition(&self) -> Option<&str> {
        self.after(0, PREPOSITIONS).map(|end| self.0[end - 1].folded.as_str())
    }

    pub fn follows_preposition(&self, at: usize) -> bool {
        at > 1 && self.after(at - 2, PREPOSITIONS) == Some(at - 1)
    }

    /// The first word with a term after the last `preposition`, and the `wanted` words that follow it.
    pub fn object_of(
        &self,
        preposition: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Option<Range<usize>> {
        let at = self.0.iter().rposition(|piece| piece.folded == preposition)?;
        let first = self.words(at + 1).find(|&at| self.term(at).is_some())?;
        let rest = self.words(first + 1).take_while(|&at| self.term(at).is_some_and(&wanted));
        Some(first..rest.last().unwrap_or(first) + 1)
    }

    /// The first pronoun that stands for something.
    pub fn pronoun(&self) -> Option<Pronoun> {
        let mut before = None;
        self.words(0).find_map(|at| {
            let before = before.replace(at);
            if let Some(end) = self.after(at, NEAR_PRONOUNS) {
                return self
                    .after(end, AFTER_EMPTY_THIS)
                    .is_none()
                    .then_some(Pronoun { place: at..end, is_near: true });
            }
            let end = self.after(at, FAR_PRONOUNS)?;
            let is_empty = match self.0[end - 1].folded.as_str() {
                "it" | "it's" => self.after(end, AFTER_EMPTY_IT).is_some(),
                "that" => {
                    end < self.0.len()
                        && before.is_some_and(|at| self.after(at, BEFORE_THAT).is_none())
                }
                _ => false,
            };
            // In "I bought a tent, can I return it?", the question itself says what is meant.
            let has_antecedent = (0..at).filter(|&at| self.term(at).is_some()).count() >= 2
                && self.0[at].text.is_ascii();
            (!is_empty && !has_antecedent).then_some(Pronoun { place: at..end, is_near: false })
        })
    }
}
