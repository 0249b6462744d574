//! The KV cache of one sequence.

use super::adapter::AdapterTask;
use emochat_kernel::{AttentionHeads, KvPage, PAGE};
use std::sync::{Arc, atomic::AtomicUsize};

/// The version of a stored cache. Raise it whenever a page's layout or the arithmetic that fills it
/// changes. A stored cache of another version is simply computed again.
const STORED_VERSION: u32 = 2;

/// A sequence's tokens, with their keys and values in each layer.
///
/// Cloning shares the pages, and a shared page is never written: a clone that grows copies its
/// last, partly filled page and nothing else.
#[derive(Clone)]
pub(crate) struct KvCache {
    tokens: Vec<u32>,
    pub(super) pages: Vec<Arc<KvPage>>,
    depth: usize,
    adapter: Option<AdapterTask>,
    heads: AttentionHeads,
    meter: Arc<AtomicUsize>,
}

impl KvCache {
    pub(super) fn new(depth: usize, heads: AttentionHeads, meter: Arc<AtomicUsize>) -> Self {
        Self { tokens: Vec::new(), pages: Vec::new(), depth, adapter: None, heads, meter }
    }

    /// An empty cache whose sequence runs with `adapter`. Keys and values depend on the adapter, so
    /// a cache keeps it, and so do its clones.
    pub fn with_adapter(self, adapter: Option<AdapterTask>) -> Self {
        assert!(self.tokens.is_empty());
        Self { adapter, ..self }
    }

    /// Its first `len` tokens, to be followed by tokens that run with no adapter. The result is
    /// not what the plain model would have computed, so it serves one reply and is never kept.
    pub fn continued_plain(mut self, len: usize) -> Self {
        self.truncate(len);
        Self { adapter: None, ..self }
    }

    pub fn adapter(&self) -> Option<AdapterTask> {
        self.adapter
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// How many layers the sequence runs through.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// A clone that goes on through only the first `depth` layers.
    pub fn shallower(&self, depth: usize) -> Self {
        Self { depth: depth.min(self.depth), ..self.clone() }
    }

    pub fn truncate(&mut self, len: usize) {
        self.tokens.truncate(len);
        self.pages.truncate(self.tokens.len().div_ceil(PAGE));
    }

    /// How many of its tokens are the start of `tokens`.
    pub fn common_len(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(own, other)| own == other).count()
    }

    /// Makes room for `tokens`, whose keys and values the forward pass then stores.
    pub(super) fn extend(&mut self, tokens: &[u32]) {
        let slots = self.depth * self.heads.key_values;
        if let Some(shared) = self.pages.get_mut(self.tokens.len() / PAGE)
            && Arc::get_mut(shared).is_none()
        {
            *shared = Arc::new(shared.with_slots(slots));
        }
        self.tokens
            .reserve((self.tokens.len() + tokens.len()).next_multiple_of(PAGE) - self.tokens.len());
        self.tokens.extend(tokens);
        let page = || Arc::new(KvPage::new(slots, self.heads.size, &self.meter));
        self.pages.resize_with(self.tokens.len().div_ceil(PAGE), page);
    }

    pub(super) fn store(&mut self, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        let page = Arc::get_mut(&mut self.pages[position / PAGE]).expect("`extend` unshared it");
        let heads = keys.chunks_exact(self.heads.size).zip(values.chunks_exact(self.heads.size));
        for (head, (key, value)) in heads.enumerate() {
            page.store(layer * self.heads.key_values + head, position % PAGE, key, value);
        }
    }

    /// The stored form: the version, depth and length, the tokens, then each page's scales and
    /// codes.
    pub fn to_words(&self) -> Vec<u32> {
        let mut words = Vec::with_capacity(self.stored_words());
        self.append_words(&mut words);
        words
    }

    pub(super) fn page_bytes(&self) -> usize {
        KvPage::bytes(self.depth * self.heads.key_values, self.heads.size)
    }

    /// The length of [`Self::to_words`].
    pub(super) fn stored_words(&self) -> usize {
        3 + self.len() + self.pages.len() * self.page_bytes() / size_of::<u32>()
    }

    pub(super) fn append_words(&self, words: &mut Vec<u32>) {
        words.extend(&[STORED_VERSION, self.depth as u32, self.len() as u32]);
        words.extend(&self.tokens);
        let (slots, zeros) = (self.depth * self.heads.key_values, vec![0.0; self.heads.size]);
        for (index, page) in self.pages.iter().enumerate() {
            let mut page = page.with_slots(slots);
            // The last page still holds the keys and values of any tokens that were cut off.
            for position in self.len() - index * PAGE..PAGE {
                (0..slots).for_each(|slot| page.store(slot, position, &zeros, &zeros));
            }
            words.extend(page.scales.iter().map(|scale| scale.to_bits()));
            let pair =
                |&[low, high]: &[i16; 2]| u32::from(low as u16) | u32::from(high as u16) << 16;
            words.extend(page.codes.as_chunks().0.iter().map(pair));
        }
    }

    /// Fills this empty cache from [`Self::to_words`]. `None` unless they have this version and
    /// this shape, at no greater depth.
    pub fn restored(&self, words: &[[u8; 4]]) -> Option<Self> {
        let (start, words) = words.split_first_chunk::<3>()?;
        let [version, depth, len] = start.map(|word| u32::from_le_bytes(word) as usize);
        let (tokens, mut words) = words.split_at_checked(len)?;
        let known = version == STORED_VERSION as usize && (1..=self.depth).contains(&depth);
        let bytes = || {
            len.div_ceil(PAGE)
                .checked_mul(KvPage::bytes(depth * self.heads.key_values, self.heads.size))
        };
        if !known || bytes() != Some(size_of_val(words)) {
            return None;
        }
        let mut cache = self.shallower(depth);
        cache.extend(&tokens.iter().map(|&token| u32::from_le_bytes(token)).collect::<Vec<_>>());
        for page in cache.pages.iter_mut().filter_map(Arc::get_mut) {
            let scales = words.split_off(..page.scales.len())?;
            page.scales
                .iter_mut()
                .zip(scales)
                .for_each(|(out, &word)| *out = f32::from_le_bytes(word));
            let (codes, _) = words.split_off(..page.codes.len() / 2)?.as_flattened().as_chunks();
            page.codes
                .iter_mut()
                .zip(codes)
                .for_each(|(out, &half)| *out = i16::from_le_bytes(half));
        }
        Some(cache)
    }
}
