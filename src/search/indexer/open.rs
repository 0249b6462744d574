//! Opens an index or an embedder.

use super::folder::Folder;
use crate::{EncoderFiles, EncoderSet, Encoders, Index, embedder_repository};
use emochat_core::progress::{OnProgress, PackProgress};
use emochat_core::{Result, cannot, error};
use emochat_encoder::{Encoder, PUBLISHED_FILES, convert};
use emochat_hub::Hub;
use rayon::prelude::*;
use std::fs;
use std::path::Path;

pub struct OpenIndex {
    pub index: Index,
    pair: Option<EncoderPair>,
}

struct EncoderPair {
    set: EncoderSet,
    embedder: Encoder,
    reranker: Encoder,
}

impl Encoders for EncoderPair {
    fn set(&self) -> EncoderSet {
        self.set
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        embed_on_all_cores(&self.embedder, texts)
    }

    /// Two pairs fill most of a pass, and the cores share those out.
    fn relevances(&self, question: &str, passages: &[&str]) -> Result<Vec<f32>> {
        let some = passages.par_chunks(2).map(|some| self.reranker.relevances(question, some));
        Ok(some.collect::<Result<Vec<_>>>()?.concat())
    }

    fn knows(&self, word: &str) -> bool {
        self.embedder.knows(word)
    }
}

/// Each core takes a few passes' worth of sentences at a time.
pub(super) fn embed_on_all_cores(embedder: &Encoder, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let some = texts.par_chunks(8).map(|some| embedder.embed_all(some));
    let embedded = some.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    Ok(embedded.map(|(vector, _)| vector).collect())
}

impl OpenIndex {
    /// If `meaning` is false, no encoder is read, and search uses keywords alone.
    pub fn open(path: &Path, meaning: bool) -> Result<Self> {
        let (folder, mut pair) = (Folder(path), None);
        let manifest = folder.manifest()?;
        let mut index = Index::read(&folder.read(&manifest.pages)?)?;
        if let Some(EncoderFiles { encoders, vectors, embedder, reranker }) =
            manifest.meaning.filter(|_| meaning)
        {
            index.set_vectors(&folder.read(&vectors)?)?;
            let encoder = |parts| Encoder::read(&folder.read(parts)?);
            pair = Some(EncoderPair {
                set: encoders,
                embedder: encoder(&embedder)?,
                reranker: encoder(&reranker)?,
            });
        }
        Ok(Self { index, pair })
    }

    pub fn encoders(&self) -> Option<&dyn Encoders> {
        self.pair.as_ref().map(|pair| pair as _)
    }
}

/// The embedder of an index's folder, or a published one by its name.
pub fn open_embedder(model: &str, mut on_progress: impl FnMut(PackProgress)) -> Result<Encoder> {
    if let Some(repository) = embedder_repository(model).filter(|_| !Path::new(model).exists()) {
        return Encoder::read(&download(repository, false, None, &mut on_progress)?);
    }
    let folder = Folder(Path::new(model));
    let no_embedder =
        || error!(InvalidModel, "The index in {model} is for keywords alone, and has no embedder.");
    Encoder::read(&folder.read(&folder.manifest()?.meaning.ok_or_else(no_embedder)?.embedder)?)
}

pub(super) fn download(
    repository: &str,
    trim: bool,
    adapter: Option<&[u8]>,
    on_progress: OnProgress,
) -> Result<Vec<u8>> {
    let [config, tokenizer, weights] = PUBLISHED_FILES.map(|name| {
        let path = Hub::from_env().fetch(repository, name, on_progress)?;
        let path = path
            .ok_or_else(|| error!(DownloadFailed, "Hugging Face has no {name} in {repository}."))?;
        fs::read(&path).map_err(cannot("read", &path))
    });
    convert([&config?, &tokenizer?, &weights?], trim, adapter)
}
