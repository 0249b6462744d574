//! The unit of work that a task gives the model.

use super::kv_cache::KvCache;
use crate::kernel::{History, KvPage};
use std::sync::{Arc, atomic::AtomicU32};

/// What the forward pass writes to a span's `output`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Readout {
    /// Nothing: only the cache is wanted.
    Nothing,
    /// The last token's RMS-normalised state after each layer, from this depth to the cache's.
    States { from_depth: usize },
    /// Every token's RMS-normalised state after the cache's last layer.
    EveryState,
    /// The logits after the last token.
    Logits,
    /// Those logits, for these tokens alone.
    LogitsOf(Vec<u32>),
    /// The logits after every token, one row of the vocabulary each.
    EveryLogits,
}

impl Readout {
    pub fn needs_output_head(&self) -> bool {
        matches!(self, Self::Logits | Self::LogitsOf(_) | Self::EveryLogits)
    }
}

/// Tokens to append to one sequence's KV cache, and the output to read from them.
///
/// The scheduler may split a span over several passes and batch it with any other spans. Neither
/// changes a bit of its output.
pub(crate) struct Span {
    pub cache: KvCache,
    pub tokens: Vec<u32>,
    pub readout: Readout,
    pub output: Vec<f32>,
    /// Empty unless the task sizes it. Entry `i` then sums the attention weights that these tokens
    /// give position `i`, over all heads of all layers but the last, in 1024ths.
    pub attention: Vec<AtomicU32>,
    /// The most tokens that the next pass may take.
    pub chunk_limit: usize,
    /// How many of `tokens` have been through the model.
    pub(super) fed: usize,
    /// Whether the layer now running adds to `attention`.
    pub(super) sums_attention: bool,
}

impl Span {
    /// `tokens` must not be empty.
    pub fn new(cache: KvCache, tokens: Vec<u32>, readout: Readout) -> Self {
        Self {
            cache,
            tokens,
            readout,
            output: Vec::new(),
            attention: Vec::new(),
            chunk_limit: usize::MAX,
            fed: 0,
            sums_attention: false,
        }
    }

    /// Makes this the next decode step, for `token`, in the same buffers.
    pub fn follow_with(&mut self, token: u32) {
        self.tokens.clear();
        self.tokens.push(token);
        self.output.clear();
        self.fed = 0;
    }

    pub fn tokens_left(&self) -> usize {
        self.tokens.len() - self.fed
    }
}

impl History for Span {
    fn pages(&self) -> &[Arc<KvPage>] {
        &self.cache.pages
    }

    fn tally(&self) -> &[AtomicU32] {
        if self.sums_attention { &self.attention } else { &[] }
    }
}
