//! A linear model on a text's words, characters and their pairs, whose logits a probe may add to
//! its own. It knows emoji and Chinese words that a few layers do not.

use super::label_set::LabelSet;
use crate::error::{Result, ensure, error};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

const VERSION: u32 = 1;
/// A stored weight of 1 is this much of a logit.
const STEP: f64 = 1.0 / 16.0;
/// Letters before this one are Latin, Greek or Cyrillic, and make words. Later ones stand alone.
const ALPHABETS_END: char = '\u{530}';

/// Sorted by key. Each n-gram has a weight for each label of the three sets.
#[derive(Default)]
pub(super) struct Ngrams(Vec<(u32, [i8; 12])>);

/// As `train/emo/ngrams.py` has them.
fn keys(text: &str) -> BTreeSet<u32> {
    let (mut units, mut in_word) = (Vec::<String>::new(), false);
    for c in text.to_lowercase().chars() {
        let is_letter = c < ALPHABETS_END && c.is_alphanumeric();
        match units.last_mut() {
            Some(word) if in_word && is_letter => word.push(c),
            _ if c.is_whitespace() => {}
            _ => units.push(c.into()),
        }
        in_word = is_letter;
    }
    let key = |gram: &[String]| {
        let hash = Sha256::digest(gram.join(" "));
        u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]])
    };
    units.windows(1).chain(units.windows(2)).map(key).collect()
}

impl Ngrams {
    /// The version, then for each n-gram a key and twelve signed bytes.
    pub fn from_words(words: &[[u8; 4]]) -> Result<Self> {
        let damaged = || error!(InvalidModel, "The model's n-grams are damaged. Pack it again.");
        let (&version, entries) = words.split_first().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(version);
        ensure!(
            version == VERSION,
            UnsupportedVersion,
            "The model's n-grams have version {version}, and this emochat reads version {VERSION}. Update emochat."
        );
        let (entries, []) = entries.as_chunks::<4>() else { return Err(damaged()) };
        let entry = |&[key, weights @ ..]: &[[u8; 4]; 4]| {
            (u32::from_le_bytes(key), bytemuck::cast(weights))
        };
        Ok(Self(entries.iter().map(entry).collect()))
    }

    pub fn logits(&self, text: &str, set: LabelSet) -> Vec<f64> {
        let find = |key| self.0.binary_search_by_key(&key, |entry| entry.0).ok();
        let found: Vec<_> = keys(text).into_iter().filter_map(find).collect();
        // Dividing by the count's fourth root keeps long texts from certainty.
        let scale = STEP / (found.len().max(1) as f64).sqrt().sqrt();
        let columns = match set {
            LabelSet::Polarity => 0..2,
            LabelSet::ThreeWay => 2..5,
            LabelSet::Emotions => 5..12,
        };
        let sum = |column: usize| -> f64 {
            found.iter().map(|&entry| f64::from(self.0[entry].1[column])).sum()
        };
        columns.map(|column| scale * sum(column)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_characters_and_pairs_each_count_once() {
        let key = |gram: &str| u32::from_le_bytes(Sha256::digest(gram)[..4].try_into().unwrap());
        let grams = ["très", "好", "😡", "très très", "très 好", "好 😡", "😡 😡"];
        assert_eq!(keys(" Très  très好😡😡"), grams.map(key).into());

        let weights = [[16, 0, 0, 0], [0, 0, 240, 0], [0; 4]];
        let words = [&[[1, 0, 0, 0], key("😡").to_le_bytes()], &weights[..]].concat();
        let ngrams = Ngrams::from_words(&words).unwrap();
        assert_eq!(ngrams.logits("so 😡", LabelSet::Polarity), [1.0, 0.0]);
        assert_eq!(ngrams.logits("so 😡", LabelSet::Emotions)[..3], [0.0, -1.0, 0.0]);
        assert!(Ngrams::from_words(&words[..4]).is_err());
    }
}
