//! Turns a reply's bytes into text that is safe to show: whole characters only, and nothing that
//! could still turn out to be a stop string.

#[derive(Default)]
pub struct ReplyText<'a> {
    stops: &'a [String],
    text: String,
    /// The start of a character whose end has not come.
    unfinished: Vec<u8>,
    released: usize,
    /// Bytes that were dropped, as they were no character.
    broken: usize,
    stopped: bool,
}

impl<'a> ReplyText<'a> {
    pub fn new(stops: &'a [String]) -> Self {
        Self { stops, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let bytes = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            self.broken += 3 * chunk.valid().matches(char::REPLACEMENT_CHARACTER).count();
            self.text.extend(chunk.valid().split(char::REPLACEMENT_CHARACTER));
            let cut_short =
                str::from_utf8(chunk.invalid()).is_err_and(|error| error.error_len().is_none());
            if cut_short && chunks.peek().is_none() {
                self.unfinished = chunk.invalid().to_vec();
            } else {
                self.broken += chunk.invalid().len();
            }
        }
        let held = &self.text[self.released..];
        if let Some(stop) = self.stops.iter().filter_map(|stop| held.find(stop)).min() {
            self.text.truncate(self.released + stop);
            self.stopped = true;
        }
    }

    /// Whether a stop string has ended the reply.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    /// Whether over a third of what the model wrote is broken bytes or control characters.
    pub fn is_garbled(&self) -> bool {
        let controls = self
            .text
            .matches(|character: char| character.is_control() && !character.is_whitespace());
        let bad = self.broken + controls.count();
        bad >= 4 && 3 * bad > self.text.len() + self.broken
    }

    /// The text that has become final since the last call. Blank space alone is not worth showing.
    pub fn release(&mut self, ended: bool) -> &str {
        self.release_before(self.text.len(), ended)
    }

    /// The same for a reply that goes on, and whose last `unsettled` bytes may be taken back.
    pub fn release_all_but(&mut self, unsettled: usize) -> &str {
        self.release_before(self.before_last(unsettled), false)
    }

    /// Removes the last `bytes` that were pushed. They must not have been released.
    pub fn take_back(&mut self, bytes: usize) {
        if bytes > 0 {
            self.text.truncate(self.before_last(bytes));
            self.unfinished.clear();
        }
    }

    fn before_last(&self, bytes: usize) -> usize {
        let end = self.text.len().saturating_sub(bytes.saturating_sub(self.unfinished.len()));
        self.text.floor_char_boundary(end).max(self.released)
    }

    fn release_before(&mut self, end: usize, ended: bool) -> &str {
        let held = &self.text[self.released..end];
        let may_stop = |&at: &usize| self.stops.iter().any(|stop| stop.starts_with(&held[at..]));
        let len = match ended || self.stopped {
            true => held.len(),
            false if self.is_blank() => 0,
            false => held.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(held.len()),
        };
        self.released += len;
        &self.text[self.released - len..self.released]
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

/// Whether the reply ends in one phrase said at least four times, over at least 64 tokens.
pub(crate) fn is_looping(tokens: &[u32]) -> bool {
    (1..=48).any(|period| {
        let start = tokens.len().checked_sub((4 * period).max(64));
        start.is_some_and(|start| {
            tokens[start..]
                .iter()
                .eq(tokens[start..][..period].iter().cycle().take(tokens.len() - start))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream(bytes: &[u8], piece: usize, stops: &[&str]) -> (String, bool) {
        let stops: Vec<String> = stops.iter().map(|&stop| stop.into()).collect();
        let (mut reply, mut shown) = (ReplyText::new(&stops), String::new());
        for bytes in bytes.chunks(piece) {
            if !reply.is_stopped() {
                reply.push(bytes);
                shown += reply.release(false);
            }
        }
        shown += reply.release(true);
        let stopped = reply.is_stopped();
        assert_eq!(shown, reply.into_text());
        (shown, stopped)
    }

    #[test]
    fn characters_stay_whole_wherever_tokens_and_the_limit_fall() {
        let text = "a你好👨‍👩‍👧é!";
        for (piece, limit) in
            (1..6).flat_map(|piece| (0..=text.len()).map(move |limit| (piece, limit)))
        {
            let (shown, _) = stream(&text.as_bytes()[..limit], piece, &[]);
            assert_eq!(shown, text[..text.floor_char_boundary(limit)]);
        }
        assert_eq!(stream(b"a\xe4\xbdb\xff\xef\xbf\xbdc", 1, &[]).0, "abc");
    }

    #[test]
    fn stop_strings_are_found_across_tokens_and_never_shown() {
        for piece in 1..8 {
            assert_eq!(
                stream("aaab 结束 c".as_bytes(), piece, &["结束", "aac"]),
                ("aaab ".into(), true)
            );
            assert_eq!(stream(b"xaaac", piece, &["aac"]), ("xa".into(), true));
            assert_eq!(stream(b"the EN", piece, &["END"]), ("the EN".into(), false));
            assert_eq!(stream(b"\n\nx", piece, &["\n\n"]), (String::new(), true));
        }
    }

    #[test]
    fn loops_are_told_from_repetition() {
        let phrase =
            |times: usize| (100..110).chain((0..20).cycle().take(20 * times)).collect::<Vec<_>>();
        assert!(is_looping(&phrase(4)) && is_looping(&[7; 64]));
        assert!(!is_looping(&phrase(3)) && !is_looping(&[7; 63]));
    }
}
