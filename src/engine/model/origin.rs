//! Works out the `emochat pack` command that makes a model's weights, which a classifier is tied to.

use super::adapter::AdapterTask;
use super::gguf::Header;
use super::layout::EMBEDDING;
use super::tensor;
use crate::preset::{EMO_SMALL, Preset};
use emochat_kernel::Bits;

/// Names the hub's file that a preset's weights came from. No file holds it: the loader adds it.
pub(crate) const HUB_FILE_KEY: &str = "emochat.hub_file";
/// Holds the languages that `pack` trimmed the vocabulary to, such as `en,zh`.
pub const LANGUAGES_KEY: &str = "emochat.languages";

/// The arguments of `pack`. What the model does not tell is in capitals, as in the command's help.
pub(super) fn pack_arguments(header: &Header) -> String {
    match header.text(LANGUAGES_KEY) {
        Some(languages) => untrimmed_arguments(header) + " --languages " + languages,
        None => untrimmed_arguments(header),
    }
}

fn untrimmed_arguments(header: &Header) -> String {
    let name = header.text("general.name").unwrap_or_default();
    // `pack` adds this key to the safetensors that it converts, and never to a GGUF.
    if header.words("emochat.end_tokens").is_none() {
        return header.text(HUB_FILE_KEY).unwrap_or("FILE.gguf").into();
    }
    let bits = |name: &str| {
        let info = header.tensors.iter().find(|tensor| tensor.name == name)?;
        tensor::data_type(name, info.type_id).ok().map(tensor::bits)
    };
    let quant = match (bits("blk.0.attn_q.weight"), bits(EMBEDDING)) {
        (Some(Bits::Four), _) => "q4_0",
        (Some(Bits::Five), Some(Bits::Five)) => "fast",
        (Some(Bits::Five), _) => "q5_0",
        _ => "q8_0",
    };
    let label_adapter = AdapterTask::Emo.key("");
    let is_adapted = header.metadata.keys().any(|key| key.starts_with(&label_adapter));
    let adapter = if is_adapted && name != EMO_SMALL { " --adapter emo=DIR" } else { "" };
    arguments_for(name, quant) + adapter
}

/// The arguments that pack the model of this name with this quantisation.
pub(crate) fn arguments_for(name: &str, quant: &str) -> String {
    match name {
        EMO_SMALL => EMO_SMALL.into(),
        _ => format!("{} --quant {quant}", Preset::find(name).map_or("MODEL", |known| known.name)),
    }
}
