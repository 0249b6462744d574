//! Tokens to run on top of a cache, and what to read off them.

use super::KvCache;
use crate::kernel::{History, KvPage};
use std::sync::{Arc, atomic::AtomicU32};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Read {
    /// Only the cache is wanted.
    Nothing,
    /// The last token's RMS-normalised state after each layer, from this depth to the cache's.
    States { from_depth: usize },
    /// Every token's RMS-normalised state after the cache's last layer.
    EveryState,
    /// The logits after the last token.
    Logits,
    /// Those logits, for these tokens alone.
    LogitsOf(Vec<u32>),
}

/// It may be fed over several passes, beside any other spans, and gives the same bits.
pub(crate) struct Span {
    pub cache: KvCache,
    pub tokens: Vec<u32>,
    pub read: Read,
    pub output: Vec<f32>,
    /// For each position that it has a place for: the attention drawn from these tokens, over all
    /// heads of all layers but the last, in 1024ths.
    pub attention: Vec<AtomicU32>,
    /// The most tokens that the next pass may take.
    pub allowance: usize,
    pub(super) fed: usize,
    pub(super) tallying: bool,
}

impl Span {
    /// `tokens` must not be empty.
    pub fn new(cache: KvCache, tokens: Vec<u32>, read: Read) -> Self {
        let (output, attention) = Default::default();
        Self {
            cache,
            tokens,
            read,
            output,
            attention,
            allowance: usize::MAX,
            fed: 0,
            tallying: false,
        }
    }

    /// Goes on with one more token, in the same buffers.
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
        if self.tallying { &self.attention } else { &[] }
    }
}
