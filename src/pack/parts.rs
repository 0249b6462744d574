//! Splits a model into the parts of a folder, so that a GGUF's emo-only cut can share them.

use super::failure::damaged;
use emochat_core::Result;
use emochat_core::parts::{PART_SIZE, Part, sha256};
use emochat_engine::model::gguf::Header;
use emochat_engine::model::manifest::Manifest;

const MODEL_STEM: &str = "model-";
/// The cut's own parts have another stem, so that `cat model-*.bin` still gives the whole model.
const EMO_STEM: &str = "emo-";
const ASPECTS_STEM: &str = "aspects-";

type PartBytes<'a> = (Part, &'a [u8]);

pub(super) struct Split<'a> {
    pub manifest: Manifest,
    /// Every part of the whole model and of the cut, without duplicates.
    pub files: Vec<PartBytes<'a>>,
}

impl<'a> Split<'a> {
    /// Adds an encoder's adapter for aspects, which is no part of the model's own file.
    pub fn add_aspects(&mut self, adapter: &'a [u8]) {
        let [files] = named_parts(ASPECTS_STEM, [adapter]);
        self.manifest.aspects = list(&files);
        self.files.extend(files);
    }
}

fn list(files: &[PartBytes]) -> Vec<Part> {
    files.iter().map(|(part, _)| part.clone()).collect()
}

/// Tensors are stored in layer order, so the cut's data starts with the same bytes as the whole
/// model's. Those bytes become parts that both list.
pub(super) fn split<'a>(name: &str, whole: &'a [u8], cut: Option<&'a [u8]>) -> Result<Split<'a>> {
    let (model, emo) = match cut {
        None => (named_parts(MODEL_STEM, [whole]).concat(), Vec::new()),
        Some(cut) => {
            let ((header, data), (cut_header, cut_data)) =
                (split_header(whole)?, split_header(cut)?);
            let common = data.iter().zip(cut_data).take_while(|(own, other)| own == other).count();
            let [header, shared, rest] =
                named_parts(MODEL_STEM, [header, &data[..common], &data[common..]]);
            let [cut_header, cut_rest] = named_parts(EMO_STEM, [cut_header, &cut_data[common..]]);
            ([header, shared.clone(), rest].concat(), [cut_header, shared, cut_rest].concat())
        }
    };
    let manifest = Manifest {
        name: name.to_owned(),
        kind: None,
        parts: list(&model),
        emo: list(&emo),
        aspects: Vec::new(),
    };
    let emo_alone = emo.into_iter().filter(|(part, _)| part.name.starts_with(EMO_STEM));
    Ok(Split { manifest, files: model.into_iter().chain(emo_alone).collect() })
}

pub(super) fn is_own_name(name: &str) -> bool {
    [MODEL_STEM, EMO_STEM, ASPECTS_STEM].iter().any(|stem| name.starts_with(stem))
        && name.ends_with(".bin")
}

/// Splits a GGUF into its header and its tensors' data.
fn split_header(gguf: &[u8]) -> Result<(&[u8], &[u8])> {
    let start = Header::parse(gguf)?.map(|header| header.data_start as usize);
    let halves = start.and_then(|start| gguf.split_at_checked(start));
    halves.ok_or_else(|| damaged("it holds no tensors"))
}

/// Cuts each section into parts. They are numbered across the sections, and named after the hash of
/// them all.
fn named_parts<'a, const N: usize>(stem: &str, sections: [&'a [u8]; N]) -> [Vec<PartBytes<'a>>; N] {
    let file = |bytes: &'a [u8]| {
        (Part { name: String::new(), size: bytes.len() as u64, sha256: sha256(bytes) }, bytes)
    };
    let mut sections = sections.map(|bytes| bytes.chunks(PART_SIZE).map(file).collect::<Vec<_>>());
    let hashes: String = sections.iter().flatten().map(|(part, _)| part.sha256.as_str()).collect();
    let hash = sha256(hashes.as_bytes());
    for (index, (part, _)) in sections.iter_mut().flatten().enumerate() {
        part.name = format!("{stem}{}-{index:03}.bin", &hash[..8]);
    }
    sections
}
