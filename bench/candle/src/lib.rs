//! Stock `quantized_llama` behind the few calls that the benchmark needs.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use candle_core::{Device, Tensor, quantized::gguf_file};
use candle_transformers::models::quantized_llama::ModelWeights;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A file in the browser's storage, as page/candle.mjs wraps it.
    pub type StoredFile;

    #[wasm_bindgen(method, js_name = readAt)]
    fn read_at(this: &StoredFile, into: &mut [u8], position: f64) -> usize;

    #[wasm_bindgen(method, getter)]
    fn size(this: &StoredFile) -> f64;
}

/// Reads tensors straight from storage, so that the file is never in memory beside the weights.
struct FileReader {
    file: StoredFile,
    position: u64,
}

impl Read for FileReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(into, self.position as f64);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FileReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => (self.file.size() as u64).saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

/// The weights and a KV cache.
#[wasm_bindgen]
pub struct Model(ModelWeights);

#[wasm_bindgen]
impl Model {
    #[wasm_bindgen(constructor)]
    pub fn new(file: StoredFile) -> Result<Model, JsError> {
        let mut reader = BufReader::with_capacity(1 << 16, FileReader { file, position: 0 });
        let content = gguf_file::Content::read(&mut reader)?;
        let weights = ModelWeights::from_gguf(content, &mut reader, &Device::Cpu)?;
        Ok(Model(weights))
    }

    /// Shares the weights and the cache so far. candle cannot truncate a cache, so this is how a prefix is kept.
    pub fn fork(&self) -> Model {
        Model(self.0.clone())
    }

    /// Appends `tokens` to a cache of `position` tokens and returns the likeliest next token.
    pub fn forward(&mut self, tokens: &[u32], position: usize) -> Result<u32, JsError> {
        Ok(self.append(tokens, position)?.argmax(0)?.to_scalar()?)
    }

    /// The same, but returns the logits after the last token.
    pub fn logits(&mut self, tokens: &[u32], position: usize) -> Result<Vec<f32>, JsError> {
        Ok(self.append(tokens, position)?.to_vec1()?)
    }

    fn append(&mut self, tokens: &[u32], position: usize) -> candle_core::Result<Tensor> {
        let input = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        self.0.forward(&input, position)?.squeeze(0)
    }
}
