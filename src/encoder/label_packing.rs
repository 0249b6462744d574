//! Makes the file of a [`LabelEncoder`](crate::LabelEncoder) from a published encoder and what was
//! trained on it.

use crate::bert::{BertConfig, Matmul};
use crate::blocks::Rounding::BestScale;
use crate::file::{CONFIG, EncoderWriter, WORDS, damaged, floats, peft_halves};
use crate::label_encoder::{
    ABOUT, About, Heads, MAGIC, NGRAMS, PIECES, PROBES, VERSION, lora_name,
};
use emochat_core::Result;
use emochat_core::parts::sha256;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

const LAYER_BITS: usize = 4;
/// Errors in the word embeddings average out over a text, so more pieces serve better than more bits.
const WORD_BITS: usize = 3;
pub(crate) const OTHER_BITS: usize = 8;
const FINGERPRINT_DIGITS: usize = 16;

/// What was trained on a published encoder.
pub struct TrainedForLabels<'a> {
    pub name: &'a str,
    /// A bit for each published piece, lowest first, which is set if the piece stays.
    pub kept_pieces: &'a [u8],
    /// A LoRA on every matrix of the layers, in PEFT's format, in f16 and with a scale of 1.
    pub adapter: &'a [u8],
    pub heads: Heads<'a>,
}

#[derive(Deserialize)]
struct PublishedTokenizer {
    model: PublishedUnigram,
}

#[derive(Deserialize)]
struct PublishedUnigram {
    vocab: Vec<(String, f32)>,
}

/// The first argument holds the [`PUBLISHED_FILES`](crate::PUBLISHED_FILES).
pub fn pack_for_labels(
    [config, tokenizer, weights]: [&[u8]; 3],
    trained: &TrainedForLabels,
) -> Result<Vec<u8>> {
    let config: BertConfig = serde_json::from_slice(config).map_err(damaged)?;
    let mut file = EncoderWriter::default();
    file.add_bytes(CONFIG, serde_json::to_vec(&config).map_err(damaged)?);
    add_pieces(&mut file, tokenizer, trained.kept_pieces)?;
    add_weights(&mut file, weights, trained.kept_pieces)?;
    let fingerprint = |file: &EncoderWriter| -> Result<String> {
        Ok(sha256(&file.to_bytes()?)[..FINGERPRINT_DIGITS].into())
    };
    let plain = fingerprint(&file)?;
    let (adapter_rank, _) = add_adapter(&mut file, trained.adapter, &config)?;
    let fingerprints = [plain, fingerprint(&file)?];

    let about = About { name: trained.name.into(), adapter_rank, fingerprints };
    file.add_bytes(ABOUT, serde_json::to_vec(&about).map_err(damaged)?);
    file.add_bytes(PROBES, trained.heads.probes);
    file.add_bytes(NGRAMS, trained.heads.ngrams);
    file.to_versioned(MAGIC, VERSION)
}

/// Those of `all` whose bit is set.
fn kept<T>(all: impl IntoIterator<Item = T>, bits: &[u8]) -> Vec<T> {
    let stays = |at: usize| bits.get(at / 8).is_some_and(|byte| byte >> (at % 8) & 1 == 1);
    all.into_iter().enumerate().filter(|(at, _)| stays(*at)).map(|(_, each)| each).collect()
}

fn add_pieces(file: &mut EncoderWriter, tokenizer: &[u8], kept_pieces: &[u8]) -> Result<()> {
    let tokenizer: PublishedTokenizer = serde_json::from_slice(tokenizer).map_err(damaged)?;
    let (pieces, scores): (Vec<_>, Vec<_>) =
        kept(tokenizer.model.vocab, kept_pieces).into_iter().unzip();
    file.add_bytes(PIECES[0], pieces.join("\n"));
    file.add_vector(PIECES[1], &Vec::from_iter(scores.into_iter().flat_map(f32::to_le_bytes)));
    Ok(())
}

fn add_weights(file: &mut EncoderWriter, weights: &[u8], kept_pieces: &[u8]) -> Result<()> {
    for (name, tensor) in SafeTensors::deserialize(weights).map_err(damaged)?.iter() {
        match (tensor.dtype(), tensor.shape()) {
            // The mean of the states needs no pooler.
            _ if name.starts_with("pooler") => {}
            (Dtype::F32, &[_]) => file.add_vector(name, tensor.data()),
            (Dtype::F32, &[_, columns]) if columns > 0 => {
                let rows = tensor.data().chunks(columns * size_of::<f32>());
                let (rows, bits) = match name {
                    WORDS => (kept(rows, kept_pieces), WORD_BITS),
                    _ if name.starts_with("encoder") => (rows.collect(), LAYER_BITS),
                    _ => (rows.collect(), OTHER_BITS),
                };
                let values = floats(&rows.concat());
                file.add_matrix(name, &Vec::from_iter(values.chunks(columns)), bits, BestScale);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns the adapter's rank, and the first layer that it adapts.
pub(crate) fn add_adapter(
    file: &mut EncoderWriter,
    adapter: &[u8],
    config: &BertConfig,
) -> Result<(usize, usize)> {
    let (adapter, mut rank) = (SafeTensors::deserialize(adapter).map_err(damaged)?, 0);
    let adapts = |layer: &usize| {
        adapter.names().iter().any(|name| name.contains(&format!(".layer.{layer}.")))
    };
    let first_layer = (0..config.num_hidden_layers).find(adapts).unwrap_or(0);
    let matmuls = (first_layer..config.num_hidden_layers).flat_map(|layer| config.matmuls(layer));
    for Matmul { modules, rows, columns } in matmuls {
        for module in modules {
            let [a, b] = peft_halves(&adapter, &format!("{module}.weight"))
                .ok_or_else(|| damaged(format!("its adapter lacks {module}")))?;
            rank = a.len() / columns;
            let b =
                Vec::from_iter((0..rank).flat_map(|at| b.iter().copied().skip(at).step_by(rank)));
            for (half, values, len) in [('A', a, columns), ('B', b, rows)] {
                let rows = Vec::from_iter(values.chunks(len));
                file.add_matrix(&lora_name(&module, half), &rows, OTHER_BITS, BestScale);
            }
        }
    }
    Ok((rank, first_layer))
}
