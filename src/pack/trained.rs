//! What this project has trained for its presets. `train/` has the recipes.

use super::safetensors::PeftAdapter;
use super::source::ModelSource;
use crate::Result;
use crate::model::AdapterTask;
use crate::preset::{EMO_SMALL, GRANITE};

macro_rules! trained {
    ($include:ident, $($path:literal),+) => {
        $include!(concat!("../../data/adapters/", $($path),+))
    };
}

macro_rules! adapter {
    ($name:expr, $folder:literal) => {
        PeftAdapter::new(
            $name,
            trained!(include_str, $folder, "/adapter_config.json"),
            trained!(include_bytes, $folder, "/adapter_model.safetensors").into(),
        )
    };
}

/// The n-gram model that the trained probes add to their logits.
pub(super) const NGRAMS: &[u8] = trained!(include_bytes, "ngrams.bin");

fn is_granite(source: &ModelSource) -> bool {
    matches!(source, ModelSource::Preset(preset) if preset.name == GRANITE)
}

pub(super) fn adapter(source: &ModelSource) -> Result<Option<(AdapterTask, PeftAdapter)>> {
    Ok(match source {
        ModelSource::EmoSmall => Some((AdapterTask::Emo, adapter!(EMO_SMALL, "emo-small/emo")?)),
        _ if is_granite(source) => {
            Some((AdapterTask::Chat, adapter!(GRANITE, "granite-4.0-350m/chat")?))
        }
        _ => None,
    })
}

pub(super) fn probes(source: &ModelSource) -> Option<&'static str> {
    match source {
        ModelSource::EmoSmall => Some(trained!(include_str, "emo-small/probes.json")),
        _ => is_granite(source).then_some(trained!(include_str, "granite-4.0-350m/probes.json")),
    }
}
