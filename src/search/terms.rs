//! A text as keyword search sees it: English stems, and Chinese characters alone and in pairs.

use emochat_core::is_han;
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::BTreeSet;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const STOP_WORDS: &str = "a about am an and any are as at be been by can could did do does for from had \
    has have how i if in is it its many me much must my of on or our please should so some that the \
    their them there these they this to u ur us was we were what whats when where which who whom whose \
    why will with would you your";
/// These are dropped only after an apostrophe, so that "vitamin D" and "size M" keep their letters.
const CONTRACTIONS: [&str; 7] = ["d", "ll", "m", "re", "s", "t", "ve"];
const APOSTROPHES: [char; 3] = ['\'', '’', '`'];
/// A word with more runs of letters and digits than this is a hash, and its parts mean nothing.
const MAX_PARTS: usize = 6;
/// Chinese question words, which are dropped because they say nothing about the subject.
const QUESTION_WORDS: [&str; 16] = [
    "请问",
    "为什么",
    "什么时候",
    "什么",
    "怎么样",
    "怎么",
    "如何",
    "多少",
    "哪里",
    "哪些",
    "哪个",
    "哪",
    "谁",
    "吗",
    "呢",
    "你们",
];

/// Whether a browser draws nothing for this character, as for a soft hyphen or a mark of direction.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Folds a text to lower case, without accents, full-width forms or invisible characters.
pub(super) fn fold(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars().filter(|&c| !is_invisible(c)) {
        // Decomposed, "10²" would be 102, "1½" would start with 11, and "Acme™" would be one word.
        let is_raised = matches!(c, '¹' | '²' | '³' | '⁰'..='₉' | '¼'..='¾' | '⅐'..='⅞');
        if is_raised && spaced.ends_with(|last: char| last.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(if matches!(c, '™' | '℠') { ' ' } else { c });
    }
    spaced.nfkd().filter(|&c| !is_combining_mark(c)).flat_map(char::to_lowercase).collect()
}

/// The words of a folded text, without stop words or Chinese. A version or a code is given whole, and
/// then in parts, so that "SHA-512", "sha512" and "SHA 512" find each other.
pub(super) fn words(folded: &str) -> impl Iterator<Item = &str> {
    let is_stop_word =
        |word: &str| word.len() <= 6 && STOP_WORDS.split(' ').any(|stop| stop == word);
    let (mut words, mut end) = (Vec::new(), 0);
    while let Some(gap) = folded[end..].find(is_word_character) {
        let start = end + gap;
        end = start + compound_length(&folded[start..]);
        let compound = &folded[start..end];
        let before = folded[..start].strip_suffix(APOSTROPHES);
        if CONTRACTIONS.contains(&compound)
            && before.is_some_and(|own| own.ends_with(is_word_character))
        {
            continue;
        }
        match compound.contains(|c: char| c.is_ascii_digit()) {
            true => words.extend(forms_of_code(compound)),
            false => words.push(compound),
        }
    }
    words.into_iter().filter(move |word| !is_stop_word(word))
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() && !is_han(c)
}

/// The bytes of the word that `text` starts with. "2.4.1", "1,000", "sha-512" and "c++" are one each.
fn compound_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_word_character(c)).unwrap_or(text.len() - end);
        let (word, rest) = text.split_at(end);
        let ends_in_digit = word.ends_with(|c: char| c.is_ascii_digit());
        let stands_alone = |sign: &str| !sign.starts_with(is_word_character);
        match rest.bytes().next() {
            Some(b'.') if ends_in_digit && digits(&rest[1..]) > 0 => end += 1,
            Some(b',') if ends_in_digit && digits(&rest[1..]) == 3 => end += 1,
            Some(b'-' | b'_') if digits(&rest[1..]) > 0 => end += 1,
            _ if word.contains(|c: char| c.is_ascii_digit()) => return end,
            Some(b'+') if rest.starts_with("++") => return end + 2,
            Some(b'+' | b'#') if word.len() == 1 && stands_alone(&rest[1..]) => return end + 1,
            _ => return end,
        }
    }
}

/// The forms that a word with digits is found by. Those of "v2.4.1" are "2.4.1", "2.4" and "2".
fn forms_of_code(word: &str) -> Vec<&str> {
    let is_number = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let word = word.strip_prefix('v').filter(|rest| rest.starts_with(is_number)).unwrap_or(word);
    let mut parts = Vec::new();
    for mut rest in word.split(['-', '_']) {
        while !rest.is_empty() {
            let in_number = rest.starts_with(is_number);
            let part;
            (part, rest) =
                rest.split_at(rest.find(|c| is_number(c) != in_number).unwrap_or(rest.len()));
            parts.push(part);
        }
    }
    // People write a quantity such as "250g" with or without its space.
    let is_quantity = matches!(parts[..], [_, unit] if !unit.starts_with(is_number));
    let mut forms = Vec::from_iter(Some(word).filter(|_| parts.len() > 1 && !is_quantity));
    for part in parts.iter().filter(|_| parts.len() <= MAX_PARTS) {
        forms.push(part);
        forms.extend(part.match_indices('.').take(MAX_PARTS).map(|(dot, _)| &part[..dot]));
    }
    forms
}

/// A word with digits has no stem, and only loses its separators.
pub(super) fn stem(word: &str) -> String {
    match word.contains(|c: char| c.is_ascii_digit()) {
        true if word.starts_with(char::is_alphabetic) => word.replace(['-', '_'], ""),
        true => word.replace(',', ""),
        false => Stemmer::create(Algorithm::English).stem(word).into_owned(),
    }
}

/// Each Chinese character of a folded text, and each pair of neighbours.
pub(super) fn han_terms(folded: &str) -> Vec<String> {
    if !folded.contains(is_han) {
        return Vec::new();
    }
    let text = QUESTION_WORDS.iter().fold(folded.to_owned(), |text, word| text.replace(word, " "));
    let mut terms = Vec::new();
    for run in text.split(|c| !is_han(c)) {
        let run: Vec<char> = run.chars().collect();
        terms.extend(run.windows(1).chain(run.windows(2)).map(String::from_iter));
    }
    terms
}

/// The distinct terms of a folded text.
pub(super) fn terms(folded: &str) -> BTreeSet<String> {
    words(folded).map(stem).chain(han_terms(folded)).collect()
}

/// The logarithm of the number of content words in a folded text, which is capped at `most`.
pub(super) fn log_length(folded: &str, most: f32) -> f32 {
    let count = words(folded).count() as f32 + folded.matches(is_han).count() as f32 / 2.5;
    libm::logf(count.clamp(1.0, most))
}

/// Whether a folded text says "I", "you" or "we", as a shop and its customers do.
pub(super) fn is_personal(folded: &str) -> bool {
    let is_pronoun = |word| ["i", "im", "me", "my", "you", "your", "we", "our"].contains(&word);
    folded.contains(['我', '你', '您'])
        || folded.split(|c: char| !c.is_alphanumeric()).any(is_pronoun)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems(text: &str) -> String {
        Vec::from_iter(words(&fold(text)).map(stem)).join(" ")
    }

    #[test]
    fn names_versions_and_codes_keep_what_tells_them_apart() {
        for (text, expected) in [
            ("C, C++ and C#. F#, A+ or a+b", "c c++ c# f# a+ b"),
            ("C++17", "c++ 17"),
            ("v2.4.1.", "2.4.1 2 2.4"),
            ("SHA-512", "sha512 sha 512"),
            ("sha512", "sha512 sha 512"),
            ("E-12-34", "e1234 e 12 34"),
            ("3-5 days, 30-day", "3-5 3 5 day 30 day"),
            ("250g for $1,000, 2,5", "250 g 1000 2 5"),
            ("I'm size M, and she’s had vitamin D", "size m she vitamin d"),
            ("Re\u{ad}fund\u{200b}s by Acme™", "refund acm"),
            ("10² and 1½", "10 2 1 1 2"),
            ("版本2.4已发布", "2.4 2"),
        ] {
            assert_eq!(stems(text), expected, "{text}");
        }
    }
}
