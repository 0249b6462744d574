//! A question with its typing slips mended.

use super::encoders::Encoders;
use super::keywords::Keywords;
use super::terms::{fold, words};
use unicode_segmentation::UnicodeSegmentation;

/// Without an encoder to tell, a shorter word is too likely to be another word, rightly spelled.
const SHORTEST_BLIND_CORRECTION: usize = 6;

pub(super) fn corrected(
    question: &str,
    keywords: &Keywords,
    encoders: Option<&dyn Encoders>,
) -> String {
    let mended = |piece: &str| {
        let folded = fold(piece);
        let word = words(&folded).next().filter(|word| word.len() == folded.len())?;
        let is_doubtful =
            encoders.map_or(word.len() >= SHORTEST_BLIND_CORRECTION, |own| !own.knows(word));
        keywords.correction(word).filter(|_| is_doubtful)
    };
    question.split_word_bounds().map(|piece| mended(piece).unwrap_or(piece)).collect()
}
