//! Trims a model's vocabulary to the tokens that some languages need. Any text still encodes, as
//! every single byte keeps its token.

mod merges;
mod merit;
mod renumber;
mod selection;

use crate::languages::Languages;
use crate::options::Quant;
use crate::staged::StagedModel;
use crate::{check, quantize};
use emochat_core::progress::OnProgress;
use emochat_core::{Result, ensure};
use emochat_engine::model::LANGUAGES_KEY;
use emochat_engine::{Engine, Options};

/// Refuses a model that has already lost tokens which other languages may need.
pub(super) fn check_source(model: &StagedModel, languages: &Languages) -> Result<()> {
    let Some(own) = model.text(LANGUAGES_KEY) else { return Ok(()) };
    ensure!(
        own == languages.to_string(),
        InvalidOption,
        "This model was packed with --languages {own}, so it cannot be trimmed to {languages}. \
         Pack the whole model."
    );
    Ok(())
}

/// Call this after quantising, so that every weight that stays is rounded as in the whole model, and
/// before storing anything that holds token ids. Returns a line for the report.
pub(super) fn trim(
    model: &mut StagedModel,
    languages: &Languages,
    on_progress: OnProgress,
) -> Result<Option<String>> {
    if model.text(LANGUAGES_KEY).is_some() {
        return Ok(None);
    }
    let gguf = at_eight_bits(model, on_progress)?;
    let tokenizer = check::tokenizer(&gguf)?;
    let mut engine = Engine::read(gguf.as_slice(), Options::default())?;
    drop(gguf);
    let ranking = merit::ranking(&mut engine, &tokenizer, on_progress)?;
    let kept = selection::kept_tokens(model, &tokenizer, languages, &ranking)?;
    renumber::retain(model, &kept)?;
    model.set_text(LANGUAGES_KEY, &languages.to_string());
    let (count, total) = (kept.iter().filter(|&&is_kept| is_kept).count(), kept.len());
    Ok(Some(format!("The vocabulary keeps {count} of {total} tokens, for {languages}.")))
}

/// The GGUF of a copy of `model` with 8-bit weights. The arithmetic on those has to stay the same from
/// release to release, as `fast` is calibrated with it, and so the ranking stays the same too.
fn at_eight_bits(model: &StagedModel, on_progress: OnProgress) -> Result<Vec<u8>> {
    let mut copy = StagedModel::from_gguf(&model.to_gguf()?, &mut |_| {})?;
    quantize::quantize(&mut copy, Quant::Q8_0, on_progress)?;
    copy.to_gguf()
}
