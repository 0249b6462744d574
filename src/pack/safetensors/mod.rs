//! Converts a model from Hugging Face's layout to llama.cpp's.

mod config;
mod files;
mod rope;
mod shard;
mod vocabulary;
mod weights;

pub(super) use files::{Files, check_source_size, read_text};

use super::options::Quant;
use super::staged::StagedModel;
use config::HubConfig;
use emochat_core::Result;
use emochat_core::progress::OnProgress;
use files::read_json;

pub(super) const CONFIG: &str = "config.json";

/// The weights come last, so that a model that cannot run is refused before they are downloaded.
/// With `quant`, they are rounded on the way.
pub(super) fn convert(
    files: &Files,
    quant: Option<Quant>,
    on_progress: OnProgress,
) -> Result<StagedModel> {
    let (mut model, tied) = describe(files, on_progress)?;
    weights::convert(files, tied, quant, &mut model, on_progress)?;
    Ok(model)
}

/// Converts everything but the weights. Also returns whether the output matrix is tied to the
/// embedding.
pub(super) fn describe(files: &Files, on_progress: OnProgress) -> Result<(StagedModel, bool)> {
    let mut model = StagedModel::default();
    model.set_text("general.name", &files.model_name());
    let config = HubConfig::convert(read_json(&files.require(CONFIG, on_progress)?)?, &mut model)?;
    let generation = files.find("generation_config.json", on_progress)?;
    let generation = generation.map(|path| read_json(&path)).transpose()?.unwrap_or_default();
    config::describe_sampling(&generation, &mut model);
    vocabulary::describe(files, &config, &generation, &mut model, on_progress)?;
    Ok((model, config.tie_word_embeddings))
}
