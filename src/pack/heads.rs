//! Stores the sentiment heads in a model.

use super::options::{OnProgress, PackStage};
use super::staged::Staged;
use crate::task::emo::fit_heads;
use crate::{Engine, Event, Options, Result};

/// Returns how many layers the heads need, and a line on each language's head.
pub(super) fn add_heads(
    model: &mut Staged,
    emo_only: bool,
    on_progress: OnProgress,
) -> Result<(usize, Vec<String>)> {
    let mut engine = Engine::read(model.to_gguf()?.as_slice(), Options::default())?;
    let fitted = engine.drive(
        async |call| fit_heads(call, emo_only).await,
        |event| {
            if let Event::Progress { done, total, .. } = event {
                on_progress(PackStage::Fit.at(done, total));
            }
        },
    )?;
    fitted.heads.iter().for_each(|(key, head)| model.set_text(key, head));
    fitted.prefixes.into_iter().for_each(|(key, words)| model.set_numbers(&key, words));
    Ok((fitted.depth, fitted.notes))
}
