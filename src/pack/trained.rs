//! What this project has trained for its presets. `train/` has the recipes.

use sha2::{Digest, Sha256};

use super::source::ModelSource;
use super::staged::StagedModel;
use emochat_core::Result;
use emochat_encoder::{Heads, TrainedForAspects, TrainedForLabels};
use emochat_engine::model::peft::PeftAdapter;
use emochat_engine::model::{AdapterTask, LANGUAGES_KEY};
use emochat_engine::preset::{EMO_MINI, EMO_SMALL, GRANITE, PRESETS};

/// The files of one preset.
struct Trained {
    preset: &'static str,
    task: AdapterTask,
    adapter_config: &'static str,
    adapter_weights: &'static [u8],
    probes: &'static str,
}

macro_rules! trained {
    ($include:ident, $path:literal) => {
        $include!(concat!("../../data/adapters/", $path))
    };
}

static FOR_GRANITE: Trained = Trained {
    preset: GRANITE,
    task: AdapterTask::Chat,
    adapter_config: trained!(include_str, "granite-4.0-350m/chat/adapter_config.json"),
    adapter_weights: trained!(include_bytes, "granite-4.0-350m/chat/adapter_model.safetensors"),
    probes: trained!(include_str, "granite-4.0-350m/probes.json"),
};

static FOR_EMO_SMALL: Trained = Trained {
    preset: EMO_SMALL,
    task: AdapterTask::Emo,
    adapter_config: trained!(include_str, "emo-small/emo/adapter_config.json"),
    adapter_weights: trained!(include_bytes, "emo-small/emo/adapter_model.safetensors"),
    probes: trained!(include_str, "emo-small/probes.json"),
};

pub(super) static FOR_EMO_MINI: TrainedForLabels = TrainedForLabels {
    name: EMO_MINI,
    kept_pieces: trained!(include_bytes, "emo-mini/pieces.bin"),
    adapter: trained!(include_bytes, "emo-mini/emo/adapter_model.safetensors"),
    heads: Heads { probes: trained!(include_str, "emo-mini/probes.json"), ngrams: NGRAMS },
};

pub(super) static FOR_ASPECTS: TrainedForAspects = TrainedForAspects {
    adapter: trained!(include_bytes, "emo-mini/aspects/adapter_model.safetensors"),
    head: trained!(include_bytes, "emo-mini/aspects/head.safetensors"),
};

/// The n-gram model that the trained probes add to their logits.
pub(super) static NGRAMS: &[u8] = trained!(include_bytes, "ngrams.bin");

fn files_for(source: &ModelSource) -> Option<&'static Trained> {
    let preset = match source {
        ModelSource::EmoSmall => return Some(&FOR_EMO_SMALL),
        ModelSource::Preset(preset) => *preset,
        // Packing the file that a browser loads for a preset gives the model that the browser runs.
        ModelSource::HubGguf { repository, file } => {
            PRESETS.iter().find(|preset| preset.repository == repository && preset.file == file)?
        }
        _ => return None,
    };
    (preset.name == GRANITE).then_some(&FOR_GRANITE)
}

pub(super) fn adapter(source: &ModelSource) -> Result<Option<(AdapterTask, PeftAdapter<'static>)>> {
    let Some(files) = files_for(source) else { return Ok(None) };
    let adapter =
        PeftAdapter::new(files.preset, files.adapter_config, files.adapter_weights.into())?;
    Ok(Some((files.task, adapter)))
}

pub(super) fn probes(source: &ModelSource) -> Option<&'static str> {
    files_for(source).map(|files| files.probes)
}

/// A packed Granite that is trimmed keeps its trained probes, and so equals one trimmed from the hub.
pub(super) fn probes_after_trimming(model: &StagedModel) -> Option<&'static str> {
    let is_granite = model.had_trained_probes && model.text("general.name") == Some(GRANITE);
    (is_granite && model.text(LANGUAGES_KEY).is_some()).then_some(FOR_GRANITE.probes)
}

/// A hash of the trained files for `source`, which changes when any is retrained.
pub(super) fn digest(source: &ModelSource) -> Option<String> {
    let files = if let ModelSource::EmoMini = source {
        let TrainedForLabels { kept_pieces, adapter, heads, .. } = &FOR_EMO_MINI;
        let aspects = &FOR_ASPECTS;
        vec![*kept_pieces, adapter, heads.probes.as_bytes(), NGRAMS, aspects.adapter, aspects.head]
    } else {
        let Trained { adapter_config, adapter_weights, probes, .. } = files_for(source)?;
        vec![adapter_config.as_bytes(), adapter_weights, probes.as_bytes(), NGRAMS]
    };
    Some(format!("{:x}", files.iter().fold(Sha256::new(), Sha256::chain_update).finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_granites_probes_only_where_they_were() {
        let keeps_probes = |name, had_trained_probes| {
            let mut model = StagedModel { had_trained_probes, ..StagedModel::default() };
            model.set_text("general.name", name);
            model.set_text(LANGUAGES_KEY, "en");
            probes_after_trimming(&model).is_some()
        };
        assert!(keeps_probes(GRANITE, true));
        assert!(!keeps_probes(GRANITE, false) && !keeps_probes("another", true));
    }
}
