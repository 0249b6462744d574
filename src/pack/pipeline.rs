//! The steps of packing, in order.

use std::path::Path;

use super::adapters::Adapters;
use super::options::{PackOptions, PackReport};
use super::source::ModelSource;
use super::{check, emo_mini, emo_only, folder, heads, parts, quantize, vocabulary};
use emochat_core::Result;
use emochat_core::progress::PackProgress;

/// Packs `source` into the folder `out`, replacing a packed model that is already there.
///
/// `source` is a preset, a Hugging Face repository (`owner/name`, or `owner/name/file.gguf`), a
/// folder of safetensors, a GGUF file or a packed folder.
pub fn pack(
    source: &str,
    out: &Path,
    options: &PackOptions,
    mut on_progress: impl FnMut(PackProgress),
) -> Result<PackReport> {
    let source = ModelSource::resolve(source)?;
    source.check_options(options)?;
    folder::check_destination(out)?;
    if matches!(source, ModelSource::EmoMini) {
        return emo_mini::pack(out, &mut on_progress);
    }
    let adapters = Adapters::open(&source, &options.adapters)?;
    let quant = options.quant.or(source.default_quant());
    let mut model = source.read(quant, &mut on_progress)?;
    if let Some(languages) = &options.languages {
        vocabulary::check_source(&model, languages)?;
    }
    adapters.add_to(&mut model)?;
    if let Some(quant) = quant {
        quantize::quantize(&mut model, quant, &mut on_progress)?;
    }
    let licence = model.text("general.license").map(str::to_owned);
    let mut notes =
        Vec::from_iter(licence.iter().map(|terms| format!("Licence of the weights: {terms}")));
    if let Some(languages) = &options.languages {
        notes.extend(vocabulary::trim(&mut model, languages, &mut on_progress)?);
    }
    let mut cut_depth = None;
    if options.head && !source.is_large() || options.emo_only {
        let probes = adapters.probes(&source, &model);
        let (depth, head_notes) =
            heads::add_heads(&mut model, probes, options.emo_only, &mut on_progress)?;
        notes.extend(head_notes);
        if options.emo_only {
            emo_only::cut(&mut model, depth);
        } else if !matches!(source, ModelSource::EmoSmall) {
            cut_depth = Some(depth);
        }
    }

    let name = model.text("general.name").unwrap_or_default().to_owned();
    let (gguf, layers) = (model.to_gguf()?, model.layers());
    check::runnable(&gguf)?;
    let emo_gguf = cut_depth.map(|depth| emo_only::gguf(model, depth)).transpose()?.flatten();
    notes.extend(emo_gguf.iter().map(|cut| {
        format!("A page that only labels fetches {:.1} MB of it.", cut.len() as f64 / 1e6)
    }));
    let split = parts::split(&name, &gguf, emo_gguf.as_deref())?;
    folder::write_folder(out, &split, &mut on_progress)?;
    Ok(PackReport {
        name,
        bytes: gguf.len() as u64,
        parts: split.manifest.parts.len(),
        layers,
        licence,
        notes,
    })
}
