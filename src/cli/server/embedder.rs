//! The server's embedder.

use std::sync::Arc;

use emochat_encoder::Encoder;
use emochat_search::indexer::open_embedder;
use tokio::sync::Mutex;

use super::worker::engine_stopped;
use crate::failure::Result;

/// The embedding model. It is opened at the first request, since most servers never get one. Requests
/// take turns on it, a text at a time.
pub struct Embedder {
    pub model: String,
    encoder: Arc<Mutex<Option<Encoder>>>,
}

impl Embedder {
    pub fn new(model: String) -> Self {
        Self { model, encoder: Arc::default() }
    }

    /// The text's vector, and its count of tokens.
    pub async fn embed(&self, text: String) -> Result<(Vec<f32>, usize)> {
        let (mut held, model) = (Arc::clone(&self.encoder).lock_owned().await, self.model.clone());
        let embed = move || match &mut *held {
            Some(encoder) => encoder.embed(&text),
            empty => empty.insert(open_embedder(&model, |_| {})?).embed(&text),
        };
        Ok(tokio::task::spawn_blocking(embed).await.map_err(|_| engine_stopped())??)
    }
}
