//! The bindings of `src/encoder`.

mod embeddings;

use emochat_encoder as encoder;
use emochat_wasm_boundary::Result;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Encoder(encoder::Encoder);

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

#[wasm_bindgen]
impl Encoder {
    #[wasm_bindgen(constructor)]
    pub fn new(file: &[u8]) -> Result<Self> {
        Ok(Self(encoder::Encoder::read(file)?))
    }

    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.0.embed(text)?.0)
    }

    /// The texts' vectors, one after another.
    #[wasm_bindgen(js_name = embedAll)]
    pub fn embed_all(&self, texts: Vec<String>) -> Result<Vec<f32>> {
        let embedded = self.0.embed_all(&borrowed(&texts))?;
        Ok(embedded.into_iter().flat_map(|(vector, _)| vector).collect())
    }

    pub fn relevances(&self, question: &str, passages: Vec<String>) -> Result<Vec<f32>> {
        Ok(self.0.relevances(question, &borrowed(&passages))?)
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
