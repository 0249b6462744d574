//! Splits a paragraph into sentences.

use super::terms::is_invisible;
use unicode_segmentation::UnicodeSegmentation;

/// A run of text with no full stop is cut here, so that no quote is a whole page.
const MAX_SENTENCE_BYTES: usize = 900;
const ABBREVIATIONS: [&str; 16] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Rev", "Gen", "Fig", "Vol", "vs",
    "al", "approx",
];

/// Words that point at a list or a table in a sentence that has no colon.
const POINTERS: [&str; 8] =
    ["following", "as follows", "below", "these steps", "以下", "如下", "下列", "下表"];

/// Whether Unicode's rules were wrong to end `sentence` before `next`. They end one at "Dr." and at
/// "J.", at the number in "4.2. Fees", and at the question mark in an address.
fn runs_on(sentence: &str, next: &str) -> bool {
    let word =
        sentence.trim_end().strip_suffix('.').and_then(|rest| rest.rsplit([' ', '.', '(']).next());
    let is_initial = |word: &str| word.len() == 1 && word.starts_with(char::is_alphabetic);
    word.is_some_and(|word| is_initial(word) || ABBREVIATIONS.contains(&word))
        || word == Some("No") && next.starts_with(|c: char| c.is_ascii_digit())
        || !sentence.contains(char::is_alphabetic)
        || sentence.ends_with(['?', '!', '.']) && next.starts_with(|c: char| c.is_ascii_graphic())
}

pub(crate) fn ends_in_colon(sentence: &str) -> bool {
    sentence.trim_end().ends_with([':', '：'])
}

/// Whether a paragraph's last sentence stops short, as "Then run" does before a command.
pub(crate) fn is_unfinished(sentence: &str) -> bool {
    let sentence = sentence.trim_end_matches([' ', '"', '”', '’', ')', '）']);
    !sentence.ends_with(['.', '!', '?', '。', '！', '？'])
}

/// Whether a sentence says that a list, a table or code comes next.
pub(crate) fn announces(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    ends_in_colon(sentence) || POINTERS.iter().any(|pointer| lower.contains(pointer))
}

/// A text as a browser lays it out: without invisible characters, and with single spaces.
pub(crate) fn one_line(text: &str) -> String {
    Vec::from_iter(text.replace(is_invisible, "").split_whitespace()).join(" ")
}

/// Concatenated, the sentences give `text` on [one line](one_line). A text with no letter or digit has
/// no sentences.
pub(crate) fn sentences(text: &str) -> Vec<String> {
    let text = one_line(text);
    let mut sentences: Vec<String> = Vec::new();
    if !text.contains(char::is_alphanumeric) {
        return sentences;
    }
    for mut piece in text.split_sentence_bounds() {
        let is_tail = !piece.contains(char::is_alphanumeric);
        if let Some(last) = sentences.last_mut()
            && last.len() + piece.len() <= MAX_SENTENCE_BYTES
            && (is_tail || runs_on(last, piece))
        {
            *last += piece;
            continue;
        }
        while piece.len() > MAX_SENTENCE_BYTES {
            let most = piece.floor_char_boundary(MAX_SENTENCE_BYTES);
            let gap = piece[..most].rmatch_indices([' ', '，', '；']).next();
            let (head, rest) = piece.split_at(gap.map_or(most, |(at, gap)| at + gap.len()));
            sentences.push(head.into());
            piece = rest;
        }
        sentences.push(piece.into());
    }
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_and_prices_do_not_end_a_sentence() {
        assert_eq!(
            sentences("Dr. J. Roe charges $4.50,  e.g. on Sundays.\nNo. 不能退。可以换！"),
            ["Dr. J. Roe charges $4.50, e.g. on Sundays. ", "No. ", "不能退。", "可以换！"]
        );
        assert!(sentences(" — * ").is_empty());
    }

    #[test]
    fn numbers_and_addresses_do_not_end_a_sentence() {
        assert_eq!(
            sentences("4.2. See form No. 5 at example.com/?Form=5. Re\u{ad}ad it!"),
            ["4.2. See form No. 5 at example.com/?Form=5. ", "Read it!"]
        );
    }

    #[test]
    fn endless_text_is_cut_and_nothing_is_lost() {
        for text in ["word ".repeat(999) + "end", "字".repeat(999)] {
            let cut = sentences(&text);
            assert!(cut.iter().all(|sentence| sentence.len() <= MAX_SENTENCE_BYTES));
            assert_eq!(cut.concat(), text);
        }
    }
}
