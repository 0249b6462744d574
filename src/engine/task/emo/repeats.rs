//! Drops the sentences that a text has said before.

use emochat_core::SENTENCE_ENDS;
use std::collections::HashSet;

/// A shorter sentence, such as "No.", takes its meaning from the one before it.
const SELF_CONTAINED_BYTES: usize = 24;

pub(super) fn without_repeats(text: &str) -> String {
    let end_at = |(at, _): (usize, char)| {
        SENTENCE_ENDS.iter().find(|end| text[at..].starts_with(**end)).map(|end| at + end.len())
    };
    let (mut kept, mut said, mut last_start, mut start) = (String::new(), HashSet::new(), 0, 0);
    for end in text.char_indices().filter_map(end_at).chain([text.len()]) {
        let sentence = &text[start..end];
        let from = if sentence.trim().len() < SELF_CONTAINED_BYTES { last_start } else { start };
        if sentence.trim().is_empty() || said.insert(text[from..end].trim()) {
            kept += sentence;
        }
        (last_start, start) = (start, end);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_is_kept_once_but_a_short_answer_stays_with_each_question() {
        for sentence in ["The garden was in full bloom. ", "院子里的花全都开了。"] {
            let text = format!("{}It rained.\n{}", sentence.repeat(3), sentence.trim());
            assert_eq!(without_repeats(&text), format!("{sentence}It rained.\n"));
        }
        assert_eq!(without_repeats(&"Great! ".repeat(50)), "Great! Great! ");
        for text in ["Was it clean? No. Was it quiet? No. Thanks", "", "院子里的花全都开了。\n\n好"]
        {
            assert_eq!(without_repeats(text), text);
        }
    }
}
