//! Follows the strings in JSON, so that one that reaches its `maxLength` ends after a whole word.

use emochat_core::is_han;

/// What the grammar allows next within a string.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub may_close: bool,
    /// Whether any text may come, which tells a free string from an enum, a pattern or a quotation.
    pub is_free: bool,
}

#[derive(Default)]
pub(super) struct WholeWords {
    /// Whether the open string has been free, so that only its length can refuse a word.
    pub is_free: bool,
    has_text: bool,
    ends_in_word: bool,
    may_close: bool,
    /// The bytes since the last word's end at which the string could have closed.
    unsettled: Option<usize>,
}

/// Chinese has no spaces, and may end after any character.
fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() && !is_han(character) || matches!(character, '\'' | '’')
}

fn starts_in_word(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).starts_with(is_in_word)
}

impl WholeWords {
    pub fn note(&mut self, room: Room) {
        self.is_free |= room.is_free;
        self.may_close = room.may_close;
    }

    /// Follows a token within the string.
    pub fn advance(&mut self, bytes: &[u8]) {
        if self.has_text && self.may_close && !self.goes_on_with_word(bytes) {
            self.unsettled = Some(0);
        }
        self.unsettled = self.unsettled.map(|earlier| earlier + bytes.len());
        self.ends_in_word = String::from_utf8_lossy(bytes).ends_with(is_in_word);
        (self.has_text, self.may_close) = (true, false);
    }

    fn goes_on_with_word(&self, bytes: &[u8]) -> bool {
        self.ends_in_word && starts_in_word(bytes)
    }

    pub fn unsettled(&self) -> usize {
        self.unsettled.unwrap_or(0)
    }

    /// How many bytes to take back if the string has to close where the model wanted `wanted`.
    /// `None` for a string that has no word yet, as part of one says more than nothing.
    pub fn close_instead_of(&mut self, wanted: &[u8]) -> Option<usize> {
        if !self.has_text || !self.may_close {
            return None;
        }
        if self.goes_on_with_word(wanted) { self.unsettled.take() } else { Some(0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(tokens: &[&str], shortest: usize) -> WholeWords {
        let mut words = WholeWords::default();
        for (count, token) in tokens.iter().enumerate() {
            words.note(Room { may_close: count >= shortest, is_free: true });
            words.advance(token.as_bytes());
        }
        words.note(Room { may_close: true, is_free: false });
        words
    }

    #[test]
    fn only_an_unfinished_word_is_taken_back() {
        let tokens = ["Saw", " Dr", " O", "ka"];
        assert_eq!(after(&tokens, 0).close_instead_of(b"for"), Some(" Oka".len()));
        assert_eq!(after(&tokens, 0).close_instead_of(b" today"), Some(0));
        assert_eq!(after(&["今天", "很"], 0).close_instead_of("好".as_bytes()), Some(0));
    }

    #[test]
    fn a_string_keeps_its_only_word_and_its_least_length() {
        assert_eq!(after(&["O", "ka"], 0).close_instead_of(b"for"), None);
        assert_eq!(after(&["Dr", " O", "ka"], 2).close_instead_of(b"for"), None);
    }
}
