//! The weights in memory.

use super::adapter::{Adapter, AdapterTask, Projection};
use super::config::Config;
use super::kv_cache::KvCache;
use emochat_kernel::{KvPage, Lora, Matrix, PAGE};
use sha2::{Digest, Sha256};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(super) struct Layer {
    pub attention_norm: Vec<f32>,
    pub query: Matrix,
    pub key: Matrix,
    pub value: Matrix,
    /// Query, key and value biases side by side; zeros where the model has none.
    pub bias: Vec<f32>,
    /// Qwen3 normalises each query head and each key head.
    pub head_norms: Option<[Vec<f32>; 2]>,
    pub attention_out: Matrix,
    pub ffn_norm: Vec<f32>,
    pub gate: Matrix,
    pub up: Matrix,
    pub down: Matrix,
}

pub(super) struct OutputHead {
    pub norm: Vec<f32>,
    /// The embedding itself when the two are tied.
    pub matrix: Arc<Matrix>,
}

/// A model's weights. Each part is set once, as it arrives, and never changes: early layers can run while later ones
/// are still loading.
pub(crate) struct Model {
    pub config: Config,
    /// The arguments of the `emochat pack` command that makes these weights.
    pub pack_arguments: String,
    /// The languages that the vocabulary was trimmed to. It is empty for a whole vocabulary.
    pub(super) languages: String,
    /// The adapters, in the order of [`AdapterTask::ALL`].
    adapters: [Option<Adapter>; 2],
    /// RoPE's angle per position, for each pair of a head's dimensions.
    pub(super) rope_frequencies: OnceLock<Vec<f64>>,
    pub(super) embedding: OnceLock<Arc<Matrix>>,
    pub(super) layers: Vec<OnceLock<Layer>>,
    pub(super) head: OnceLock<OutputHead>,
    pub(super) weight_bytes: AtomicUsize,
    kv_meter: Arc<AtomicUsize>,
}

impl Model {
    pub(super) fn empty(config: Config, adapters: [Option<Adapter>; 2]) -> Self {
        Self {
            rope_frequencies: OnceLock::new(),
            embedding: OnceLock::new(),
            layers: (0..config.layers).map(|_| OnceLock::new()).collect(),
            head: OnceLock::new(),
            weight_bytes: AtomicUsize::new(
                adapters.iter().flatten().map(|adapter| adapter.bytes).sum(),
            ),
            adapters,
            pack_arguments: String::new(),
            languages: String::new(),
            kv_meter: Arc::default(),
            config,
        }
    }

    /// Computes RoPE's frequencies, each divided by its entry in `factors` if it has one.
    pub(super) fn set_rope_factors(&self, factors: &[f32]) {
        let (base, half) = (self.config.rope_base, self.config.heads.size / 2);
        let factor = |pair: usize| factors.get(pair).map_or(1.0, |&factor| f64::from(factor));
        let frequency = |pair| libm::pow(base, -(pair as f64) / half as f64) / factor(pair);
        self.rope_frequencies.get_or_init(|| (0..half).map(frequency).collect());
    }

    /// `task`, if the model has an adapter for it.
    pub fn adapter_for(&self, task: AdapterTask) -> Option<AdapterTask> {
        self.adapters[task as usize].as_ref().map(|_| task)
    }

    pub(super) fn lora(
        &self,
        task: Option<AdapterTask>,
        layer: usize,
        projection: Projection,
    ) -> Option<&Lora> {
        self.adapters[task? as usize].as_ref()?.lora(layer, projection)
    }

    /// Whether the embedding and the first `depth` layers have arrived.
    pub fn reaches(&self, depth: usize) -> bool {
        let arrived = |layers: &[OnceLock<Layer>]| layers.iter().all(|layer| layer.get().is_some());
        self.embedding.get().is_some()
            && self.rope_frequencies.get().is_some()
            && self.layers.get(..depth).is_some_and(arrived)
    }

    pub fn is_whole(&self) -> bool {
        self.reaches(self.config.layers) && self.head.get().is_some()
    }

    pub fn weight_bytes(&self) -> usize {
        self.weight_bytes.load(Relaxed)
    }

    /// The memory that all of this model's KV caches hold now, shared pages counted once.
    pub fn kv_bytes(&self) -> usize {
        self.kv_meter.load(Relaxed)
    }

    /// An empty cache for a sequence that runs through the first `depth` layers, with no adapter.
    pub fn cache(&self, depth: usize) -> KvCache {
        KvCache::new(depth, self.config.heads, Arc::clone(&self.kv_meter))
    }

    /// The memory that `tokens` positions take in a cache of `depth` layers.
    pub fn cache_bytes(&self, depth: usize, tokens: usize) -> usize {
        let heads = self.config.heads;
        let page = KvPage::bytes(depth * heads.key_values, heads.size);
        tokens.div_ceil(PAGE).saturating_mul(page)
    }

    /// The most memory that a full-depth sequence of `tokens` can hold. It copies, rather than shares,
    /// up to three partly filled pages: its prefix's, its own, and the one that a pass writes.
    pub fn sequence_bytes(&self, tokens: usize) -> usize {
        self.cache_bytes(self.config.layers, tokens + 3 * PAGE)
    }

    /// The most memory that `tokens` more add to `cache`, whose last page may have to be copied.
    pub fn growth_bytes(&self, cache: &KvCache, tokens: usize) -> usize {
        self.cache_bytes(cache.depth(), cache.len() % PAGE + tokens)
    }

    /// A hash of one row of every matrix in the first `depth` layers, of the label adapter, and of a
    /// trimmed vocabulary's languages. Stored classifiers hold it, so it depends on values alone, never
    /// on their layout.
    pub fn fingerprint(&self, depth: usize) -> String {
        let mut hash = Sha256::new();
        for layer in self.layers.iter().take(depth).filter_map(OnceLock::get) {
            let Layer { query, key, value, attention_out, gate, up, down, .. } = layer;
            for matrix in [query, key, value, attention_out, gate, up, down] {
                for (scale, weights) in matrix.row(0) {
                    hash.update(scale.to_le_bytes());
                    hash.update(weights.map(|weight| weight as u8));
                }
            }
        }
        if let Some(adapter) = &self.adapters[AdapterTask::Emo as usize] {
            hash.update(adapter.digest);
        }
        hash.update(&self.languages);
        hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
