//! A statement's words. A Chinese character counts as one.

use emochat_core::is_han;
use std::ops::Range;

/// Words that say nothing of a topic, so a name neither starts nor ends with one.
const FUNCTION_WORDS: &str = "\
    a about actually all also am an and any are as at be because been but by can could did do \
    does even for from get had has have he help her him his how i i'd i'm i've if im in is it \
    it's its just know like many me much must my need now of on or our please pretty quite \
    really said saying she should so some still tell than that the their them then there there's \
    these they this to told us very want was way we were what when where which while who why \
    will with would you your \
    的 了 是 就 也 还 都 而 且 和 但 啊 吧 呢 吗 我 你 们 这 那 得";

pub(super) struct Word {
    /// Its bytes in the text.
    pub place: Range<usize>,
    /// In lower case.
    pub spelling: String,
    pub is_han: bool,
    pub is_function_word: bool,
    /// Whether punctuation comes before it.
    pub follows_break: bool,
}

pub(super) fn words(text: &str) -> Vec<Word> {
    let is_letter = |c: char| c.is_alphanumeric() && !is_han(c);
    let (mut words, mut end) = (Vec::new(), 0);
    while let Some(gap) = text[end..].find(char::is_alphanumeric) {
        let (start, follows_break) = (end + gap, !text[end..][..gap].trim().is_empty());
        let rest = &text[start..];
        let is_han = rest.starts_with(is_han);
        let goes_on = |&(at, c): &(usize, char)| {
            let joins = "'’-".contains(c) && rest[at + c.len_utf8()..].starts_with(is_letter);
            !is_han && (is_letter(c) || joins)
        };
        let after = rest.char_indices().skip(1).find(|next| !goes_on(next));
        end = after.map_or(text.len(), |(at, _)| start + at);
        let spelling = text[start..end].to_lowercase().replace('’', "'");
        let is_function_word = FUNCTION_WORDS.split(' ').any(|word| word == spelling);
        words.push(Word { place: start..end, spelling, is_han, is_function_word, follows_break });
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_their_apostrophes_and_hyphens_and_know_the_punctuation_before_them() {
        let found = words("Top-up isn’t 'here' - 很cold的");
        let found = Vec::from_iter(found.iter().map(|word| (&*word.spelling, word.follows_break)));
        let expected = ["top-up", "isn't", "here", "很", "cold", "的"];
        assert_eq!(found, expected.map(|word| (word, ["here", "很"].contains(&word))));
    }
}
