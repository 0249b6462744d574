//! Packs the preset `emo-mini`: a published multilingual encoder, with the pieces that our languages
//! need, and our adapters and heads.

use super::options::PackReport;
use super::safetensors::Files;
use super::{folder, parts, trained};
use emochat_core::progress::OnProgress;
use emochat_core::{Result, cannot};
use emochat_encoder::{AspectAdapter, LabelEncoder, PUBLISHED_FILES, pack_for_labels};
use emochat_engine::model::Pool;
use emochat_engine::model::manifest::ModelKind;
use emochat_engine::preset::EMO_MINI;
use std::path::Path;

const BASE: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const LICENCE: &str = "Apache-2.0";

pub(super) fn pack(out: &Path, on_progress: OnProgress) -> Result<PackReport> {
    let mut read = |name| -> Result<Vec<u8>> {
        let path = Files::Hub(BASE.into()).require(name, on_progress)?;
        std::fs::read(&path).map_err(cannot("read", &path))
    };
    let [config, tokenizer, weights] = PUBLISHED_FILES;
    let published = [read(config)?, read(tokenizer)?, read(weights)?];
    let file = pack_for_labels(published.each_ref().map(Vec::as_slice), &trained::FOR_EMO_MINI)?;
    let (encoder, _) = LabelEncoder::read(&file, Pool::new(1))?;
    let aspects = AspectAdapter::pack(&encoder, &trained::FOR_ASPECTS)?;
    AspectAdapter::read(&aspects, &encoder)?;

    let mut split = parts::split(EMO_MINI, &file, None)?;
    split.manifest.kind = Some(ModelKind::Encoder);
    split.add_aspects(&aspects);
    folder::write_folder(out, &split, on_progress)?;
    Ok(PackReport {
        name: EMO_MINI.into(),
        bytes: file.len() as u64,
        parts: split.manifest.parts.len(),
        layers: encoder.layers(),
        licence: Some(LICENCE.into()),
        notes: vec![
            format!("Licence of the weights: {LICENCE}"),
            format!(
                "A page that asks for aspects fetches {:.1} MB more.",
                aspects.len() as f64 / 1e6
            ),
        ],
    })
}
