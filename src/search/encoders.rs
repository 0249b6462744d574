//! Which encoders an index uses, and what search asks of them.

use emochat_core::Result;
use serde::{Deserialize, Serialize};

/// An embedder and a reranker. Each pair has its own weights in `data/search.json`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EncoderSet {
    #[serde(rename = "english-2")]
    English,
    #[serde(rename = "multilingual-2")]
    Multilingual,
    /// Earlier indexes have the same embedders, and rerankers that were not trained on near misses.
    #[serde(rename = "english")]
    FirstEnglish,
    #[serde(rename = "multilingual")]
    FirstMultilingual,
}

impl EncoderSet {
    pub fn is_multilingual(self) -> bool {
        matches!(self, Self::Multilingual | Self::FirstMultilingual)
    }

    /// The Hugging Face repositories of the embedder and the reranker.
    pub fn repositories(self) -> [&'static str; 2] {
        match self.is_multilingual() {
            false => {
                ["sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"]
            }
            true => [
                "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
            ],
        }
    }
}

/// The repository of the embedder that `name` means. transformers.js has the same under `Xenova/`.
pub fn embedder_repository(name: &str) -> Option<&'static str> {
    let name = name.trim_start_matches("sentence-transformers/").trim_start_matches("Xenova/");
    let embedders =
        [EncoderSet::English, EncoderSet::Multilingual].map(|set| set.repositories()[0]);
    embedders.into_iter().find(|repository| repository.rsplit('/').next() == Some(name))
}

/// An embedder and a reranker. This is a trait because in the browser they are in another wasm module,
/// which keyword search does not load.
pub trait Encoders {
    fn set(&self) -> EncoderSet;
    /// Each text's vector.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
    /// For each passage, the logit that it answers `question`.
    fn relevances(&self, question: &str, passages: &[&str]) -> Result<Vec<f32>>;
    /// Whether `word` is in the embedder's vocabulary, and so is not a misspelling.
    fn knows(&self, word: &str) -> bool;
}
