//! Relates a packed model's vocabulary, which `--languages` may have trimmed, to its source's.

use std::error::Error;
use std::fs;
use std::io::Read;
use std::path::Path;

use emochat_engine::model::folder::read_folder;
use emochat_engine::model::gguf::Header;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A published model's tokenizer, run by Hugging Face's library.
pub struct SourceVocabulary(tokenizers::Tokenizer);

impl SourceVocabulary {
    pub fn open(folder: &Path) -> Result<Self> {
        let tokenizer = tokenizers::Tokenizer::from_file(folder.join("tokenizer.json"));
        Ok(Self(tokenizer.map_err(|error| error.to_string())?))
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode_fast(text, false).map_err(|error| error.to_string())?.get_ids().to_vec())
    }

    /// The source's id for each token of `model`, a folder or a GGUF file. Padding keeps its place.
    pub fn ids_of(&self, model: &Path) -> Result<Vec<u32>> {
        let mut gguf = Vec::new();
        if model.is_dir() {
            read_folder(model)?.read_to_end(&mut gguf)?;
        } else {
            gguf = fs::read(model)?;
        }
        let header = Header::parse(&gguf)?.ok_or("the model ends inside its header")?;
        let spellings = header.texts("tokenizer.ggml.tokens").ok_or("the model has no tokens")?;
        let id = |(spelling, own): (&[u8], u32)| {
            self.0.token_to_id(&String::from_utf8_lossy(spelling)).unwrap_or(own)
        };
        Ok(spellings.zip(0..).map(id).collect())
    }
}

/// Each row of `logits` with only the entries of `tokens`, and the mean probability of the others.
pub fn restricted(logits: &[Vec<f32>], tokens: &[u32]) -> (Vec<Vec<f32>>, f64) {
    let pick = |row: &Vec<f32>| tokens.iter().map(|&token| row[token as usize]).collect();
    let rows: Vec<Vec<f32>> = logits.iter().map(pick).collect();
    let weight = |row: &[f32]| row.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>();
    let lost = rows.iter().zip(logits).map(|(kept, whole)| 1.0 - weight(kept) / weight(whole));
    let lost = lost.sum::<f64>() / logits.len() as f64;
    (rows, lost)
}
