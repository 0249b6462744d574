//! `index.json`: the files of an index's folder.

use super::encoders::EncoderSet;
use emochat_core::format::JsonFormat;
use emochat_core::limits::{self, check};
use emochat_core::parts::Part;
use emochat_core::{Error, Result, error};
use serde::{Deserialize, Serialize};

const FORMAT: JsonFormat = JsonFormat { name: "emochat-index", subject: "The index", version: 2 };

/// Each list of parts joins to one file.
#[derive(Serialize, Deserialize)]
pub struct IndexManifest {
    format: String,
    version: u64,
    pub(crate) pages: Vec<Part>,
    /// Absent from an index for keywords alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) meaning: Option<EncoderFiles>,
}

#[derive(Serialize, Deserialize)]
pub struct EncoderFiles {
    pub(crate) encoders: EncoderSet,
    pub(crate) vectors: Vec<Part>,
    pub(crate) embedder: Vec<Part>,
    pub(crate) reranker: Vec<Part>,
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    error!(
        InvalidFile,
        "index.json does not describe an index: {problem}. Make the folder with `emochat index`."
    )
}

impl IndexManifest {
    #[cfg(feature = "indexer")]
    pub(crate) fn new(pages: Vec<Part>, meaning: Option<EncoderFiles>) -> Self {
        Self { format: FORMAT.name.into(), version: FORMAT.version, pages, meaning }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        check(json.len(), limits::MANIFEST_BYTES, "bytes in index.json")?;
        let json = str::from_utf8(json).map_err(invalid)?;
        FORMAT.check(json, &|cause| invalid(cause))?;
        let manifest: Self = serde_json::from_str(json).map_err(invalid)?;
        if let Some(problem) = manifest.parts().find_map(Part::problem) {
            return Err(invalid(problem));
        }
        let bytes: u64 = manifest.parts().map(|part| part.size).sum();
        check(
            bytes.try_into().unwrap_or(usize::MAX),
            limits::INDEX_BYTES,
            "bytes in the index's folder",
        )?;
        Ok(manifest)
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        let meaning = self
            .meaning
            .iter()
            .flat_map(|files| [&files.vectors, &files.embedder, &files.reranker]);
        self.pages.iter().chain(meaning.flatten())
    }
}
