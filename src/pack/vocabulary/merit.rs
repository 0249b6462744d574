//! Ranks tokens by how much the model itself expects them in English.
//!
//! A tokenizer's own order reflects the text that it was trained on, which for Granite was largely
//! code. The model's predictions also vouch for the many words that could have stood in a text.

use std::collections::HashMap;

use rayon::prelude::*;

use emochat_core::Result;
use emochat_core::progress::{OnProgress, PackStage};
use emochat_engine::Engine;
use emochat_engine::text::Tokenizer;

/// Each line is a text of its own. A change here changes the bytes of every trimmed model.
pub(super) const ENGLISH: &str = include_str!("../../../data/vocabulary.txt");

/// Returns every token, the most expected first.
pub(super) fn ranking(
    engine: &mut Engine,
    tokenizer: &Tokenizer,
    on_progress: OnProgress,
) -> Result<Vec<usize>> {
    let texts: Vec<Vec<u32>> = ENGLISH.lines().map(|line| tokenizer.encode(line)).collect();
    let (mut merits, mut done, total) = (Vec::<f32>::new(), 0, texts.iter().map(Vec::len).sum());
    for text in texts {
        let tokens: Vec<u32> = tokenizer.start.into_iter().chain(text.iter().copied()).collect();
        let mut rows = engine.logits_each(&tokens)?;
        rows.par_iter_mut().for_each(|row| to_root_probabilities(row));
        // Summed in order, so that the result does not depend on the number of threads.
        for row in rows {
            merits.resize(row.len(), 0.0);
            merits.iter_mut().zip(row).for_each(|(merit, share)| *merit += share);
        }
        done += text.len();
        on_progress(PackStage::Calibrate.at(done, total));
    }
    credit_line_starts(&mut merits, tokenizer);
    let mut tokens: Vec<usize> = (0..merits.len()).collect();
    tokens.sort_by(|&a, &b| merits[b].total_cmp(&merits[a]));
    Ok(tokens)
}

/// Gives `Parking` the merit of ` Parking` or ` parking`. Any word may begin a line or a reply, and
/// there the model does not spell out a word whose token is missing: it says something else.
fn credit_line_starts(merits: &mut [f32], tokenizer: &Tokenizer) {
    let bytes = |token: usize| tokenizer.bytes(token as u32);
    let after_space: HashMap<&[u8], f32> = (0..merits.len())
        .filter_map(|token| Some((bytes(token).strip_prefix(b" ")?, merits[token])))
        .collect();
    for (token, merit) in merits.iter_mut().enumerate() {
        let word = bytes(token);
        if let [b'A'..=b'Z', rest @ ..] = word
            && rest.iter().all(u8::is_ascii_lowercase)
        {
            for form in [word.to_vec(), word.to_ascii_lowercase()] {
                *merit = merit.max(after_space.get(form.as_slice()).copied().unwrap_or(0.0));
            }
        }
    }
}

/// Turns logits into the square roots of their probabilities. The root favours a token that is
/// possible in many places over one that is likely in a single place of this text.
fn to_root_probabilities(logits: &mut [f32]) {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|logit| *logit = libm::expf((*logit - largest) / 2.0));
    let norm = logits.iter().map(|root| root * root).sum::<f32>().sqrt();
    logits.iter_mut().for_each(|root| *root /= norm);
}
