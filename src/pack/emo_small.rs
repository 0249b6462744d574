//! The weights of the preset `emo-small`: the first layers of SmolLM2-135M, at 4 bits.
//!
//! Its adapter and probes were trained on exactly these, so a change here needs `train/run.sh emo`.

use super::safetensors::{self, Files};
use super::staged::StagedModel;
use super::{emo_only, quantize};
use emochat_core::Result;
use emochat_core::progress::OnProgress;
use emochat_engine::preset::{EMO_SMALL, Preset};

const BASE: &str = "smollm2-135m";
const LAYERS: usize = 12;

pub(super) fn read(on_progress: OnProgress) -> Result<StagedModel> {
    let base = Preset::find(BASE).expect("it is a preset");
    let mut model = safetensors::convert(&Files::Hub(base.source.into()), None, on_progress)?;
    model.set_text("general.name", EMO_SMALL);
    model.set_text("general.license", base.licence);
    emo_only::cut(&mut model, LAYERS);
    quantize::quantize_smallest(&mut model, on_progress)?;
    Ok(model)
}
