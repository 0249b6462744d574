//! Stores the sentiment heads in a model.

use super::options::{OnProgress, PackStage};
use super::staged::Staged;
use super::trained::NGRAMS;
use crate::task::emo::{NGRAMS_KEY, fit_heads, keep_probes};
use crate::{Engine, Event, Options, Result};

/// Fits heads, unless the model has `trained_probes`. Returns how many layers they need, and a line
/// on each that was fitted.
pub(super) fn add_heads(
    model: &mut Staged,
    trained_probes: Option<&str>,
    emo_only: bool,
    on_progress: OnProgress,
) -> Result<(usize, Vec<String>)> {
    let mut engine = Engine::read(model.to_gguf()?.as_slice(), Options::default())?;
    let fitted = engine.drive(
        async |call| match trained_probes {
            Some(json) => keep_probes(call, json, emo_only).await,
            None => fit_heads(call, emo_only).await,
        },
        |event| {
            if let Event::Progress { done, total, .. } = event {
                on_progress(PackStage::Fit.at(done, total));
            }
        },
    )?;
    fitted.heads.iter().for_each(|(key, head)| model.set_text(key, head));
    fitted.prefixes.into_iter().for_each(|(key, words)| model.set_numbers(&key, words));
    if trained_probes.is_some() {
        let words = NGRAMS.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        model.set_numbers(NGRAMS_KEY, words.collect());
    }
    Ok((fitted.depth, fitted.notes))
}
