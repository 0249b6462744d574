//! Builds an index's folder from a site, reusing the encoders and vectors of any index that is already
//! there.

use super::folder::{Folder, split};
use super::open::{download, embed_on_all_cores};
use super::site::read_site;
use super::summary::Summary;
use crate::link::check_link;
use crate::vector::Vector;
use crate::{EncoderFiles, EncoderSet, Index, IndexManifest, Page};
use emochat_core::parts::Part;
use emochat_core::progress::{OnProgress, PackProgress, PackStage};
use emochat_core::{Language, Result, error};
use emochat_encoder::Encoder;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// If more than one sentence in this many is Chinese, the multilingual encoders are used.
const CHINESE_ONE_IN: usize = 20;
/// LoRA adapters that teach the rerankers to tell an answer from a near miss. `train/search` has their
/// recipe.
const ENGLISH_ADAPTER: &[u8] =
    include_bytes!("../../../data/adapters/reranker/adapter_model.safetensors");
const MULTILINGUAL_ADAPTER: &[u8] =
    include_bytes!("../../../data/adapters/multilingual-reranker/adapter_model.safetensors");
/// Progress is reported after each batch of this many sentences.
const BATCH: usize = 256;

pub struct IndexOptions {
    /// The URL that each page's path is appended to.
    pub base: String,
    /// Picks the encoders. By default it is detected from the pages.
    pub language: Option<Language>,
    pub keywords_only: bool,
}

#[derive(Default, Serialize)]
pub struct IndexReport {
    pub pages: usize,
    pub sentences: usize,
    /// Sentences whose vector the earlier index did not have.
    pub embedded: usize,
    pub text_bytes: u64,
    pub vector_bytes: u64,
    pub encoder_bytes: u64,
    #[serde(flatten)]
    pub summary: Summary,
}

/// With no `site`, the folder gets the encoders alone.
pub fn build_index(
    site: Option<&Path>,
    out: &Path,
    options: &IndexOptions,
    mut on_progress: impl FnMut(PackProgress),
) -> Result<IndexReport> {
    let (folder, mut report) = (Folder(out), IndexReport::default());
    let old = folder.has_manifest().then(|| folder.manifest()).transpose().map_err(|cause| {
        error!(
            InvalidOption,
            "{} holds an index.json that cannot be replaced: {cause} Choose another folder.",
            out.display()
        )
    })?;
    let base = format!("{}/", options.base.trim_end_matches('/'));
    check_link(&base)?;
    let mut index = Index::default();
    index.add(
        site.map(|site| read_site(site, &base, &mut report.summary))
            .transpose()?
            .unwrap_or_default(),
    )?;

    let mut encoded = None;
    if !options.keywords_only {
        let passages: Vec<_> = index.pages().flat_map(Page::passages).collect();
        let set = encoder_set(options.language, &passages);
        let earlier = old.as_ref().and_then(|old| Embeddings::read(folder, old, set));
        let Embeddings { encoders: [embedder, reranker], mut vectors, .. } = match earlier {
            Some(earlier) => earlier.upgraded(set, &mut on_progress)?,
            None => Embeddings::fresh(set, &mut on_progress)?,
        };
        report.embedded = embed_missing(&embedder, &passages, &mut vectors, &mut on_progress)?;
        let bytes: Vec<u8> =
            passages.iter().flat_map(|passage| &vectors[passage]).copied().collect();
        encoded = Some((set, bytes, embedder, reranker));
    }

    let (pages, mut parts) = (index.pages_json(), Vec::new());
    let mut add_file = |stem, extension, bytes| {
        let added = split(stem, extension, bytes);
        let listed = Vec::from_iter(added.iter().map(|(part, _)| part.clone()));
        parts.extend(added);
        listed
    };
    let meaning = encoded.as_ref().map(|(set, vectors, embedder, reranker)| EncoderFiles {
        encoders: *set,
        vectors: add_file("vectors", "bin", vectors),
        embedder: add_file("embedder", "bin", embedder),
        reranker: add_file("reranker", "bin", reranker),
    });
    if let Some(files) = &meaning {
        report.vector_bytes = size(&files.vectors);
        report.encoder_bytes = size(&files.embedder) + size(&files.reranker);
    }
    let manifest = IndexManifest::new(add_file("pages", "txt", &pages), meaning);
    folder.write(&manifest, &parts)?;
    Ok(IndexReport {
        pages: index.pages().count(),
        sentences: index.sentences(),
        text_bytes: size(&manifest.pages),
        ..report
    })
}

fn size(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.size).sum()
}

fn encoder_set(language: Option<Language>, passages: &[String]) -> EncoderSet {
    let chinese =
        passages.iter().filter(|passage| Language::of(passage) == Some(Language::Zh)).count();
    match language
        .map_or(chinese * CHINESE_ONE_IN > passages.len(), |language| language == Language::Zh)
    {
        true => EncoderSet::Multilingual,
        false => EncoderSet::English,
    }
}

/// The files of the embedder and the reranker, and the vectors that this embedder has already made, by
/// passage.
struct Embeddings {
    set: EncoderSet,
    encoders: [Vec<u8>; 2],
    vectors: HashMap<String, Box<[u8]>>,
}

impl Embeddings {
    /// Reads them from an existing index. Returns `None` if that has another embedder or is damaged.
    fn read(folder: Folder, manifest: &IndexManifest, set: EncoderSet) -> Option<Self> {
        let files = manifest
            .meaning
            .as_ref()
            .filter(|files| files.encoders.repositories() == set.repositories())?;
        let (index, bytes) = (
            Index::read(&folder.read(&manifest.pages).ok()?).ok()?,
            folder.read(&files.vectors).ok()?,
        );
        let vectors = Vector::split(&bytes, index.sentences())?.map(|vector| vector.bytes);
        Some(Self {
            set: files.encoders,
            encoders: [folder.read(&files.embedder).ok()?, folder.read(&files.reranker).ok()?],
            vectors: index.pages().flat_map(Page::passages).zip(vectors).collect(),
        })
    }

    fn fresh(set: EncoderSet, on_progress: OnProgress) -> Result<Self> {
        let embedder = download(set.repositories()[0], true, None, on_progress)?;
        Ok(Self { set, encoders: [embedder, reranker(set, on_progress)?], vectors: HashMap::new() })
    }

    /// Replaces an earlier release's reranker. The vectors stay, since the embedder is the same.
    fn upgraded(mut self, set: EncoderSet, on_progress: OnProgress) -> Result<Self> {
        if self.set != set {
            (self.set, self.encoders[1]) = (set, reranker(set, on_progress)?);
        }
        Ok(self)
    }
}

fn reranker(set: EncoderSet, on_progress: OnProgress) -> Result<Vec<u8>> {
    let adapter = if set.is_multilingual() { MULTILINGUAL_ADAPTER } else { ENGLISH_ADAPTER };
    download(set.repositories()[1], true, Some(adapter), on_progress)
}

/// Embeds the passages that have no vector yet, and returns how many there were.
fn embed_missing(
    embedder: &[u8],
    passages: &[String],
    vectors: &mut HashMap<String, Box<[u8]>>,
    on_progress: OnProgress,
) -> Result<usize> {
    let missing: BTreeSet<_> =
        passages.iter().map(String::as_str).filter(|&own| !vectors.contains_key(own)).collect();
    let (missing, embedder) = (Vec::from_iter(missing), Encoder::read(embedder)?);
    for (done, batch) in (0..).step_by(BATCH).zip(missing.chunks(BATCH)) {
        on_progress(PackStage::Embed.at(done, missing.len()));
        for (&passage, values) in batch.iter().zip(embed_on_all_cores(&embedder, batch)?) {
            vectors.insert(passage.into(), Vector::new(&values).bytes);
        }
    }
    Ok(missing.len())
}
