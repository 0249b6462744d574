//! The bindings of `src/search`. The encoders are another module, which it reaches through JavaScript.

use emochat_core::{Error, error, parts};
use emochat_search::{self as search, Context, EncoderSet, Encoders, IndexManifest, Note, Page};
use emochat_wasm_boundary::{Result, bulk_from_js, from_js, to_js};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "object")]
    pub type Encoder;
    #[wasm_bindgen(method, catch, js_name = embedAll)]
    fn embed_all(this: &Encoder, texts: Vec<String>) -> std::result::Result<Vec<f32>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn relevances(
        this: &Encoder,
        question: &str,
        passages: Vec<String>,
    ) -> std::result::Result<Vec<f32>, JsValue>;
    #[wasm_bindgen(method)]
    fn knows(this: &Encoder, word: &str) -> bool;
}

struct EncoderPair {
    set: EncoderSet,
    embedder: Encoder,
    reranker: Encoder,
}

fn failed(thrown: JsValue) -> Error {
    error!(BadOutput, "An encoder failed: {thrown:?}")
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}

impl Encoders for EncoderPair {
    fn set(&self) -> EncoderSet {
        self.set
    }

    fn embed(&self, texts: &[&str]) -> emochat_core::Result<Vec<Vec<f32>>> {
        let joined = self.embedder.embed_all(owned(texts)).map_err(failed)?;
        let width = joined.len().checked_div(texts.len()).unwrap_or(1);
        Ok(joined.chunks(width).map(Vec::from).collect())
    }

    fn relevances(&self, question: &str, passages: &[&str]) -> emochat_core::Result<Vec<f32>> {
        self.reranker.relevances(question, owned(passages)).map_err(failed)
    }

    fn knows(&self, word: &str) -> bool {
        self.embedder.knows(word)
    }
}

#[wasm_bindgen]
pub struct Index {
    index: search::Index,
    pair: Option<EncoderPair>,
}

#[wasm_bindgen]
impl Index {
    /// Empty without `pages`.
    #[wasm_bindgen(constructor)]
    pub fn new(pages: Option<Vec<u8>>) -> Result<Self> {
        let index = pages.map(|json| search::Index::read(&json)).transpose()?;
        Ok(Self { index: index.unwrap_or_default(), pair: None })
    }

    #[wasm_bindgen(js_name = setEncoders)]
    pub fn set_encoders(
        &mut self,
        set: JsValue,
        embedder: Encoder,
        reranker: Encoder,
    ) -> Result<()> {
        self.pair = Some(EncoderPair { set: from_js(&set, "encoders")?, embedder, reranker });
        Ok(())
    }

    #[wasm_bindgen(js_name = setVectors)]
    pub fn set_vectors(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.index.set_vectors(bytes)?)
    }

    pub fn add(&mut self, notes: Vec<JsValue>) -> Result<()> {
        let pages = bulk_from_js::<Note>(&notes, "notes")?.into_iter().map(Page::try_from);
        Ok(self.index.add(pages.collect::<emochat_core::Result<_>>()?)?)
    }

    pub fn remove(&mut self, ids: Vec<String>) {
        self.index.remove(&ids.into_iter().collect());
    }

    /// The id of the next note that has no vectors.
    pub fn unembedded(&self) -> Option<String> {
        self.index.unembedded()?.id.clone()
    }

    /// Gives that note its vectors, which are returned. `known` are those of an earlier visit.
    #[wasm_bindgen(js_name = embedNext)]
    pub fn embed_next(&mut self, known: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let pair =
            self.pair.as_ref().ok_or_else(|| error!(InvalidModel, "There is no embedder yet."))?;
        Ok(self.index.embed_next(pair, known)?)
    }

    /// `context` has the last answer as `after`, and the visitor's URL as `page`.
    pub fn find(&self, question: &str, limit: Option<usize>, context: JsValue) -> Result<JsValue> {
        let context: Option<Context> = from_js(&context, "after or page")?;
        let encoders = self.pair.as_ref().map(|pair| pair as _);
        Ok(to_js(&self.index.find(question, limit, &context.unwrap_or_default(), encoders)?))
    }
}

#[wasm_bindgen(js_name = readManifest)]
pub fn read_manifest(json: &[u8]) -> Result<JsValue> {
    Ok(to_js(&IndexManifest::parse(json)?))
}

#[wasm_bindgen(js_name = embedderRepository)]
pub fn embedder_repository(name: Option<String>) -> Option<String> {
    let usual = Some(EncoderSet::English.repositories()[0]);
    name.map_or(usual, |name| search::embedder_repository(&name)).map(String::from)
}

#[wasm_bindgen]
pub fn sha256(bytes: &[u8]) -> String {
    parts::sha256(bytes)
}
