//! Holds a string to whole words that stand in the input, in their order.
//!
//! The schema is rewritten so that such a string must start with a marker. That tells when the
//! grammar has entered one, through any `anyOf` or `$ref`. The model never sees the marker.

use emochat_core::is_han;
use llguidance::toktrie::{SimpleVob, TokTrie};

pub(super) const MARKER: &str = "\u{e000}";
/// A second marker. A string that accepts both is a free string, and not a quotation.
pub(super) const OTHER_MARKER: &str = "\u{e001}";

pub(super) struct Quotations {
    /// The input as it stands inside a JSON string.
    escaped: Vec<u8>,
    starts: Vec<usize>,
    ends: Vec<usize>,
    /// Inside a quotation: each place in the input that it may have reached.
    places: Option<Vec<usize>>,
    has_begun: bool,
    must_close: bool,
}

impl Quotations {
    pub fn new(input: &str) -> Self {
        let is_in_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && !is_han(c));
        let (mut escaped, mut starts, mut ends, mut before) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for next in input.chars().map(Some).chain([None]) {
            if !(is_in_word(before) && is_in_word(next)) {
                let is_visible = |c: Option<char>| c.is_some_and(|c| !c.is_whitespace());
                starts.extend(is_visible(next).then_some(escaped.len()));
                ends.extend(is_visible(before).then_some(escaped.len()));
            }
            if let Some(c) = next {
                let quoted = serde_json::Value::from(c.to_string()).to_string();
                escaped.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
            }
            before = next;
        }
        Self { escaped, starts, ends, places: None, has_begun: false, must_close: false }
    }

    pub fn is_open(&self) -> bool {
        self.places.is_some()
    }

    pub fn open(&mut self) {
        (self.places, self.has_begun) = (Some(self.starts.clone()), false);
    }

    /// Drops the places where the word that comes next does not fit the string's `maxLength`. A
    /// quotation that has no word yet keeps them all rather than none.
    pub fn keep_words_whole(&mut self, mut fits: impl FnMut(&[u8]) -> bool) {
        let Some(places) = &mut self.places else { return };
        let has_room = |&place: &usize| {
            let end = self.ends.get(self.ends.partition_point(|&end| end <= place));
            end.is_some_and(|&end| fits(&self.escaped[place..end]))
        };
        let roomy: Vec<usize> = places.iter().copied().filter(has_room).collect();
        let is_at_end = places.iter().any(|place| self.ends.binary_search(place).is_ok());
        self.must_close = roomy.is_empty() && self.has_begun && is_at_end;
        if !roomy.is_empty() && !self.has_begun {
            *places = roomy;
        }
    }

    /// Within a quotation, keeps the tokens that go on with it or close it after a word.
    pub fn restrict(&self, trie: &TokTrie, closers: &SimpleVob, mask: &mut SimpleVob) {
        let Some(places) = &self.places else { return };
        let mut allowed = trie.alloc_token_set();
        let going_on = places.iter().filter(|_| !self.must_close);
        for token in going_on.flat_map(|&place| trie.all_prefixes(&self.escaped[place..])) {
            allowed.allow_token(token);
        }
        let is_at_end =
            self.has_begun && places.iter().any(|place| self.ends.binary_search(place).is_ok());
        // A first word that is longer than `maxLength` has to stop halfway.
        if is_at_end || mask.and_is_zero(&allowed) {
            allowed.or(closers);
        }
        mask.and(&allowed);
    }

    /// Follows a token. One that does not continue the quotation has closed it.
    pub fn advance(&mut self, bytes: &[u8]) {
        let Some(places) = self.places.take() else { return };
        let going_on = places.into_iter().filter(|&place| self.escaped[place..].starts_with(bytes));
        // In the input a quote mark follows its backslash, so a bare one never goes on.
        self.places = Some(going_on.map(|place| place + bytes.len()).collect::<Vec<_>>())
            .filter(|own| !own.is_empty());
        self.has_begun = true;
    }
}
