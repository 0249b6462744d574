//! LoRA adapters: a small change to the shared weights for each task.
//!
//! They are in the GGUF's metadata, as llama.cpp refuses a file with tensors that it does not know.

use super::config::Config;
use super::gguf::Header;
use super::layout::tensor_specs;
use super::tensor;
use candle_core::quantized::GgmlDType;
use emochat_core::format::check_version;
use emochat_core::{Result, error, limits};
use emochat_kernel::{Bits, Lora, LoraB, Matrix};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// The start of an adapter's GGUF keys. The task, a dot and the name of the adapted matrix follow.
pub const KEY_PREFIX: &str = "emochat.adapter.";
const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AdapterTask {
    Chat,
    Emo,
}

impl AdapterTask {
    pub const ALL: [Self; 2] = [Self::Chat, Self::Emo];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Emo => "emo",
        }
    }

    pub fn key(self, matrix: &str) -> String {
        format!("{KEY_PREFIX}{}.{matrix}", self.name())
    }
}

/// The matmuls of a layer.
#[derive(Clone, Copy)]
pub(super) enum Projection {
    Qkv,
    AttentionOut,
    GateUp,
    Down,
}

/// The matrices of each [`Projection`].
const MATRICES: [&[&str]; 4] =
    [&["attn_q", "attn_k", "attn_v"], &["attn_output"], &["ffn_gate", "ffn_up"], &["ffn_down"]];

/// The index of a tensor's matmul among those of all the layers.
pub fn matmul_of(tensor: &str) -> Option<usize> {
    let matrix = tensor.split('.').nth(2)?;
    let projection = MATRICES.iter().position(|names| names.contains(&matrix))?;
    Some(super::layout::layer_of(tensor)? * MATRICES.len() + projection)
}

pub(super) struct Adapter {
    layers: Vec<[Option<Lora>; 4]>,
    /// The hash that ties classifiers to a label adapter. A chat adapter is not hashed, as that
    /// would slow every load.
    pub digest: [u8; 32],
    pub bytes: usize,
}

/// One matrix's term as it is stored: the version, the rank and the scale, then A and B in f16.
pub(super) fn to_words(rank: usize, scale: f32, a: &[half::f16], b: &[half::f16]) -> Vec<u32> {
    let pairs = a.as_chunks().0.iter().chain(b.as_chunks().0);
    let pairs = pairs.map(|[low, high]| u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16);
    [VERSION, rank as u32, scale.to_bits()].into_iter().chain(pairs).collect()
}

struct StoredTerm<'a> {
    rank: usize,
    scale: f32,
    a: &'a [u8],
    b: &'a [u8],
}

impl<'a> StoredTerm<'a> {
    fn parse(key: &str, words: &'a [[u8; 4]], rows: usize, columns: usize) -> Result<Self> {
        let damaged =
            || error!(InvalidModel, "The adapter's {key} does not fit the model. Pack it again.");
        let (start, values) = words.split_first_chunk::<3>().ok_or_else(damaged)?;
        let [version, rank, scale] = start.map(u32::from_le_bytes);
        check_version("The model's adapter", version.into(), VERSION.into())?;
        let (rank, values) = (rank as usize, values.as_flattened());
        if !(1..=limits::ADAPTER_RANK).contains(&rank)
            || values.len() != 2 * rank * (columns + rows)
        {
            return Err(damaged());
        }
        let (a, b) = values.split_at(2 * rank * columns);
        Ok(Self { rank, scale: f32::from_bits(scale), a, b })
    }
}

impl Adapter {
    /// `None` if the model has no adapter for `task`.
    pub fn read(header: &Header, config: &Config, task: AdapterTask) -> Result<Option<Self>> {
        let (mut terms, mut digest) = (BTreeMap::new(), Sha256::new());
        for spec in tensor_specs(config) {
            let key = task.key(&spec.name);
            if let (Some(words), &[rows, columns]) = (header.words(&key), &spec.shape[..]) {
                terms.insert(spec.name, StoredTerm::parse(&key, words, rows, columns)?);
                if task == AdapterTask::Emo {
                    digest.update(words.as_flattened());
                }
            }
        }
        if terms.is_empty() {
            return Ok(None);
        }
        let mut adapter = Self { layers: Vec::new(), digest: digest.finalize().into(), bytes: 0 };
        for layer in 0..config.layers {
            let mut projections = [const { None }; 4];
            for (projection, names) in projections.iter_mut().zip(MATRICES) {
                let term = |name| terms.get(&format!("blk.{layer}.{name}.weight"));
                *projection = adapter.stack(&names.iter().map(term).collect::<Vec<_>>())?;
            }
            adapter.layers.push(projections);
        }
        Ok(Some(adapter))
    }

    /// The terms of one projection's matrices, in the kernel's layout.
    fn stack(&mut self, terms: &[Option<&StoredTerm>]) -> Result<Option<Lora>> {
        let Some(first) = terms.iter().flatten().next() else { return Ok(None) };
        let (ranks, columns) =
            (terms.iter().flatten().map(|term| term.rank).sum(), first.a.len() / 2 / first.rank);
        let a = Matrix::reserve(ranks, columns, Bits::Eight);
        let a =
            a.ok_or_else(|| error!(ModelTooLarge, "Memory ran out while loading an adapter."))?;
        let (mut lora, mut next_rank, mut blocks) = (Lora { a, b: Vec::new() }, 0, Vec::new());
        for term in terms {
            let Some(&StoredTerm { rank, scale, a, b }) = *term else {
                lora.b.push(None);
                continue;
            };
            for row in a.chunks_exact(2 * columns) {
                tensor::blocks(GgmlDType::F16, row, &mut blocks)?;
                lora.a.push_row(&blocks);
            }
            let b: Vec<f32> =
                tensor::floats(GgmlDType::F16, b)?.iter().map(|b| b * scale).collect();
            lora.b.push(Some(LoraB::new(next_rank..next_rank + rank, &b)));
            next_rank += rank;
        }
        self.bytes += lora.bytes();
        Ok(Some(lora))
    }

    pub fn lora(&self, layer: usize, projection: Projection) -> Option<&Lora> {
        self.layers[layer][projection as usize].as_ref()
    }
}
