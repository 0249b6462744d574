//! Stores the sentiment heads in a model, and cuts it down to what they read.

use candle_core::quantized::gguf_file::Value;

use super::options::{OnProgress, PackStage};
use super::staged::Staged;
use crate::model::layout::{OUTPUT, layer_of};
use crate::model::{AdapterTask, adapter};
use crate::task::emo::fit_heads;
use crate::{Engine, Event, Options, Result};

/// Returns a line on each language's head.
pub(super) fn add_heads(
    model: &mut Staged,
    emo_only: bool,
    on_progress: OnProgress,
) -> Result<Vec<String>> {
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
    if emo_only {
        let family = model.text("general.architecture").unwrap_or_default();
        model.set(&format!("{family}.block_count"), Value::U32(fitted.depth as u32));
        model.set("emochat.emo_only", Value::Bool(true));
        let is_read =
            |name: &str| name != OUTPUT && layer_of(name).is_none_or(|layer| layer < fitted.depth);
        model.tensors.retain(|name, _| is_read(name));
        model.metadata.retain(|key, _| match key.strip_prefix(&AdapterTask::Emo.key("")) {
            Some(matrix) => is_read(matrix),
            None => !key.starts_with(adapter::KEY_PREFIX),
        });
    }
    Ok(fitted.notes)
}
