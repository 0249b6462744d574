//! The bindings of `src/encoder`.

mod embeddings;

use emochat_encoder as encoder;
use emochat_wasm_boundary::Result;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Encoder(encoder::Encoder);

#[wasm_bindgen]
impl Encoder {
    #[wasm_bindgen(constructor)]
    pub fn new(file: &[u8]) -> Result<Self> {
        Ok(Self(encoder::Encoder::read(file)?))
    }

    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.0.embed(text)?.0)
    }

    pub fn relevance(&self, question: &str, passage: &str) -> Result<f32> {
        Ok(self.0.relevance(question, passage)?)
    }

    pub fn knows(&self, word: &str) -> bool {
        self.0.knows(word)
    }
}

#[wasm_bindgen(js_name = publishedFiles)]
pub fn published_files() -> Vec<String> {
    encoder::PUBLISHED_FILES.map(String::from).into()
}

#[wasm_bindgen]
pub fn convert(config: &[u8], tokenizer: &[u8], weights: &[u8]) -> Result<Vec<u8>> {
    Ok(encoder::convert([config, tokenizer, weights], false, None)?)
}
