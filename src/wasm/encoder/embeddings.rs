//! OpenAI's embeddings route, for a page's `fetch`.

use super::Encoder;
use emochat_core::limits::{BODY_BYTES, check};
use emochat_openai::{Embeddings, Fields, Refusal};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct EmbeddingsRequest(Result<Embeddings, Refusal>);

#[wasm_bindgen]
impl EmbeddingsRequest {
    #[wasm_bindgen(constructor)]
    pub fn new(body: Vec<u8>) -> Self {
        let checked = check(body.len(), BODY_BYTES, "bytes in the body").map_err(Refusal::from);
        Self(checked.and_then(|()| Fields::parse(body)).and_then(Embeddings::read))
    }

    /// Embeds the next text. It returns false if there was none, or the request has failed.
    pub fn step(&mut self, encoder: &Encoder) -> bool {
        let Ok(embeddings) = &mut self.0 else { return false };
        let Some(text) = embeddings.next_text() else { return false };
        let embedded = encoder.0.embed(text).map_err(Refusal::from);
        if let Err(refusal) = embedded.and_then(|embedded| embeddings.push(embedded)) {
            self.0 = Err(refusal);
        }
        self.0.is_ok()
    }

    pub fn status(&self) -> u16 {
        self.0.as_ref().map_or_else(Refusal::status, |_| 200)
    }

    pub fn body(&self, model: &str) -> String {
        self.0.as_ref().map_or_else(Refusal::body, |embeddings| embeddings.body(model)).to_string()
    }
}
