//! Detects a model that is stuck in a loop inside JSON, and tells which tokens lead out of it.

/// A repetition of this many tokens, and at least three rounds, is a loop.
const LOOP_TOKENS: usize = 36;
const LONGEST_PERIOD: usize = 64;
const RECENT_BYTES: usize = 40;
/// The most digits in a number. A double cannot hold more exactly.
const MOST_DIGITS: usize = 15;
/// Past this depth, a value nests further only where its schema leaves no other way.
const DEEP: usize = 32;

#[derive(Clone, Copy, Default)]
struct JsonPosition {
    /// How many arrays, objects and strings are open.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    digits: usize,
    /// Whether the last byte opened an object.
    is_at_first_key: bool,
}

impl JsonPosition {
    fn read(&mut self, byte: u8) {
        match (self.in_string, byte) {
            _ if self.after_backslash => self.after_backslash = false,
            (true, b'\\') => self.after_backslash = true,
            (false, b'"' | b'[' | b'{') => {
                (self.depth, self.in_string) = (self.depth + 1, byte == b'"')
            }
            (true, b'"') | (false, b']' | b'}') => {
                (self.depth, self.in_string) = (self.depth.saturating_sub(1), false)
            }
            _ => {}
        }
        self.is_at_first_key = byte == b'{' && !self.in_string;
        self.digits = match byte {
            b'0'..=b'9' if !self.in_string => self.digits + 1,
            b'.' => self.digits,
            _ => 0,
        };
    }

    /// Whether `byte` starts another list, object, item or property in a value that is too deep.
    fn grows_with(&self, byte: u8) -> bool {
        let grows = matches!(byte, b'[' | b'{' | b',') || byte == b'"' && self.is_at_first_key;
        grows && !self.in_string && self.depth >= DEEP
    }
}

#[derive(Default)]
pub(super) struct JsonLoopGuard {
    position: JsonPosition,
    /// Each token, with the lowest depth that it reaches.
    tokens: Vec<(u32, usize)>,
    /// While there is a loop: the depth of the string, array or object to close, and whether it is
    /// a string.
    closing: Option<(usize, bool)>,
    text: Vec<u8>,
}

impl JsonLoopGuard {
    pub fn advance(&mut self, token: u32, bytes: &[u8]) {
        let mut least = usize::MAX;
        for &byte in bytes {
            self.position.read(byte);
            least = least.min(self.position.depth);
        }
        self.text.extend(bytes);
        self.tokens.push((token, least));
        self.closing =
            self.closing.filter(|&(depth, _)| least >= depth).or_else(|| self.find_loop());
    }

    pub fn is_in_string(&self) -> bool {
        self.position.in_string
    }

    fn find_loop(&self) -> Option<(usize, bool)> {
        let round = (1..=LONGEST_PERIOD).find_map(|period| {
            let tail =
                &self.tokens[self.tokens.len().checked_sub(LOOP_TOKENS.max(3 * period))?..];
            (tail[period..] == tail[..tail.len() - period]).then_some(&tail[..period])
        })?;
        let depth = round.iter().map(|&(_, least)| least).min()?;
        Some((depth, self.position.in_string && depth == self.position.depth))
    }

    /// Whether the text is in a loop or near a limit of digits or depth, so that [`Self::prefers`] may
    /// refuse a token.
    pub fn needs_steering(&self) -> bool {
        self.closing.is_some()
            || self.position.digits + 3 > MOST_DIGITS
            || self.position.depth >= DEEP
    }

    /// Whether `bytes` start with punctuation that a looping string has not used recently. When the
    /// schema does not let a string end yet, it usually lacks such a character, like the `@` of an
    /// address.
    pub fn starts_with_new_punctuation(&self, bytes: &[u8]) -> bool {
        let recent = &self.text[self.text.len().saturating_sub(RECENT_BYTES)..];
        let is_new = |first: &u8| first.is_ascii_punctuation() && !recent.contains(first);
        self.closing.is_some_and(|(_, is_string)| is_string) && bytes.first().is_some_and(is_new)
    }

    /// Whether a value is too deep, and `bytes` add at most one thing to it. Where the schema demands
    /// an object, `{"` would also commit it to a property.
    pub fn grows_least(&self, bytes: &[u8]) -> bool {
        let (mut position, mut growths) = (self.position, 0);
        for &byte in bytes {
            growths += usize::from(position.grows_with(byte));
            position.read(byte);
        }
        self.position.depth >= DEEP && growths <= 1
    }

    /// Whether a token avoids another round of the loop, one digit too many and one level too many.
    pub fn prefers(&self, bytes: &[u8]) -> bool {
        let mut position = self.position;
        for &byte in bytes {
            let goes_on = |(depth, is_string)| {
                position.depth == depth && if is_string { byte != b'"' } else { byte == b',' }
            };
            if self.closing.is_some_and(goes_on) || position.grows_with(byte) {
                return false;
            }
            position.read(byte);
            if position.digits > MOST_DIGITS {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> JsonLoopGuard {
        let mut loop_guard = JsonLoopGuard::default();
        text.bytes().for_each(|byte| loop_guard.advance(byte.into(), &[byte]));
        loop_guard
    }

    #[test]
    fn a_loop_is_left_at_its_own_depth() {
        let list = after(&format!(r#"{{"a": [{}{{"b": "x"#, r#"{"b": "x", "c": 1}, "#.repeat(4)));
        assert!(list.prefers(b"y") && list.prefers(b"\", ") && list.prefers(b"\"}],"));
        assert!(!list.prefers(b"\"},"));
        let string = after(&format!(r#"["{}"#, "ha, ".repeat(12)));
        assert!(string.prefers(b"\",") && !string.prefers(b"ha"));
        assert!(
            string.starts_with_new_punctuation(b"@x")
                && !string.starts_with_new_punctuation(b",")
                && !list.starts_with_new_punctuation(b"@")
        );
        assert!(!after(r#"[0, 0, 0, 0, 0, "#).needs_steering());
    }

    #[test]
    fn a_value_that_keeps_nesting_is_led_out() {
        let deep = after(&format!("{}{{", r#"{"a": "#.repeat(DEEP)));
        assert!(deep.needs_steering() && deep.prefers(b"}") && !deep.prefers(b"\""));
        let opening = after(&r#"{"a": "#.repeat(DEEP));
        assert!(opening.grows_least(b"{") && !opening.grows_least(b"{\""));
        let list = after(&"[".repeat(DEEP));
        assert!(list.prefers(b"\"a, [b\"]") && !list.prefers(b"[") && !list.prefers(b"1,"));
    }

    #[test]
    fn a_number_ends_while_a_double_holds_it() {
        let number = after("[0.12345678901234");
        assert!(number.needs_steering() && number.prefers(b"]") && !number.prefers(b"5"));
        assert!(!after("[\"12345678901234567").needs_steering());
    }
}
