//! Cuts a model down to what its sentiment heads read.

use candle_core::quantized::gguf_file::Value;

use super::staged::Staged;
use crate::model::layout::{OUTPUT, layer_of};
use crate::model::{AdapterTask, adapter};

/// Keeps the first `depth` layers, and drops all that only chat needs.
pub(super) fn cut(model: &mut Staged, depth: usize) {
    let family = model.text("general.architecture").unwrap_or_default();
    model.set(&format!("{family}.block_count"), Value::U32(depth as u32));
    model.set("emochat.emo_only", Value::Bool(true));
    let is_read = |name: &str| name != OUTPUT && layer_of(name).is_none_or(|layer| layer < depth);
    model.tensors.retain(|name, _| is_read(name));
    model.metadata.retain(|key, _| match key.strip_prefix(&AdapterTask::Emo.key("")) {
        Some(matrix) => is_read(matrix),
        None => !key.starts_with(adapter::KEY_PREFIX),
    });
}
