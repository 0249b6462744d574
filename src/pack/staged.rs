//! A GGUF held in memory, between reading a model and writing it.

use std::collections::BTreeMap;
use std::io::Cursor;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{self, Content, Value};

use super::check;
use super::failure::damaged;
use emochat_core::progress::{OnProgress, PackStage};
use emochat_core::{Result, ensure};
use emochat_engine::internal::NGRAMS_KEY;
use emochat_engine::model::layout::{EMBEDDING, OUTPUT, ROPE_FACTORS, layer_of};
use emochat_engine::model::{LANGUAGES_KEY, adapter};

pub(super) const END_TOKENS: &str = "emochat.end_tokens";
pub(super) const TOKENS: &str = "tokenizer.ggml.tokens";
pub(super) const TOKEN_TYPES: &str = "tokenizer.ggml.token_type";
pub(super) const MERGES: &str = "tokenizer.ggml.merges";

// GGUF's token types.
pub(super) const NORMAL: i32 = 1;
pub(super) const CONTROL: i32 = 3;
pub(super) const USER_DEFINED: i32 = 4;
pub(super) const UNUSED: i32 = 5;

#[derive(Default)]
pub(super) struct StagedModel {
    pub metadata: BTreeMap<String, Value>,
    pub tensors: BTreeMap<String, QTensor>,
    /// Whether it was read from a packed model that had a preset's trained probes.
    pub had_trained_probes: bool,
}

impl StagedModel {
    pub fn from_gguf(bytes: &[u8], on_progress: OnProgress) -> Result<Self> {
        // candle does not validate the header, so check it first.
        ensure!(
            !check::runnable(bytes)?.emo_only,
            EmoOnlyModel,
            "This model was packed with --emo-only and lacks its last layers. Pack the whole model."
        );
        let mut reader = Cursor::new(bytes);
        let content = Content::read(&mut reader).map_err(damaged)?;
        let mut model = Self::default();
        for (index, name) in content.tensor_infos.keys().enumerate() {
            let tensor = content.tensor(&mut reader, name, &Device::Cpu);
            model.tensors.insert(name.clone(), tensor.map_err(damaged)?);
            on_progress(PackStage::Convert.at(index + 1, content.tensor_infos.len()));
        }
        model.metadata.extend(content.metadata);
        model.had_trained_probes = model.metadata.contains_key(NGRAMS_KEY);
        // Drop the alignment, which the writer chooses, and the heads, which fit only the old weights.
        model.metadata.retain(|key, _| {
            [END_TOKENS, LANGUAGES_KEY].contains(&key.as_str())
                || key.starts_with(adapter::KEY_PREFIX)
                || !(key == "general.alignment" || key.starts_with("emochat."))
        });
        model.drop_repeated_output()?;
        Ok(model)
    }

    /// Serialises the model, with the tensors in the order in which a forward pass needs them.
    pub fn to_gguf(&self) -> Result<Vec<u8>> {
        let metadata: Vec<_> = self.metadata.iter().map(|(k, v)| (k.as_str(), v)).collect();
        let mut tensors: Vec<_> = self.tensors.iter().map(|(k, v)| (k.as_str(), v)).collect();
        tensors.sort_by_key(|&(name, _)| {
            let layer = layer_of(name).unwrap_or(usize::MAX);
            (name != ROPE_FACTORS, name != EMBEDDING, layer, name == OUTPUT)
        });
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).map_err(damaged)?;
        let mut bytes = file.into_inner();
        // candle writes version 2. Version 3, the current one, only added big-endian files.
        bytes[4] = 3;
        Ok(bytes)
    }

    /// Some publishers store a tied embedding a second time, as the output matrix.
    pub fn drop_repeated_output(&mut self) -> Result<()> {
        if let (Some(embedding), Some(output)) =
            (self.tensors.get(EMBEDDING), self.tensors.get(OUTPUT))
            && embedding.dtype() == output.dtype()
            && embedding.data().map_err(damaged)? == output.data().map_err(damaged)?
        {
            self.tensors.remove(OUTPUT);
        }
        Ok(())
    }

    pub fn layers(&self) -> usize {
        let layers = self.tensors.keys().filter_map(|name| layer_of(name));
        layers.max().map_or(0, |last| last + 1)
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.metadata.insert(key.to_owned(), value);
    }

    pub fn set_text(&mut self, key: &str, text: &str) {
        self.set(key, Value::String(text.to_owned()));
    }

    pub fn set_numbers(&mut self, key: &str, numbers: Vec<u32>) {
        let numbers = numbers.into_iter().map(Value::U32).collect();
        self.set(key, Value::Array(numbers));
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(self.metadata.get(key)?.to_string().ok()?)
    }

    /// The entries of a list, and none if the key is missing.
    pub fn list(&self, key: &str) -> &[Value] {
        self.metadata.get(key).and_then(|list| list.to_vec().ok()).map_or(&[], Vec::as_slice)
    }

    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.list(key).iter().map(|text| text.to_string().map_or("", String::as_str))
    }
}
