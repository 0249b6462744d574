//! A model's shape, read from its own metadata. What the forward pass cannot do is refused here.

use super::architecture::{Architecture, SamplingDefaults};
use super::gguf::{Header, missing};
use crate::preset::Preset;
use emochat_core::{Result, ensure, error, limits};
use emochat_kernel::{AttentionHeads, BLOCK, LARGEST_HEAD};

/// This key marks our own chat adapter, which fills lists and hands requests to the plain model.
pub(super) const HANDS_OVER_KEY: &str = "emochat.adapter.chat.hands_over";

#[derive(Debug, Clone)]
pub struct Config {
    pub name: String,
    pub architecture: &'static Architecture,
    pub layers: usize,
    pub hidden: usize,
    pub ffn: usize,
    pub heads: AttentionHeads,
    pub vocabulary: usize,
    pub context: usize,
    pub epsilon: f32,
    pub rope_base: f64,
    /// Multiplies the embedding.
    pub embedding_scale: f32,
    /// Multiplies what attention and the feed-forward add to the residual stream.
    pub residual_scale: f32,
    /// Divides the logits.
    pub logit_scale: f32,
    pub(crate) sampling: SamplingDefaults,
    /// Whether the layers past the sentiment head were left out, which makes the output head
    /// meaningless.
    pub emo_only: bool,
    /// Whether the chat adapter leaves a reply empty to hand it to the plain model.
    pub(crate) adapter_hands_over: bool,
}

impl Config {
    pub fn read(header: &Header) -> Result<Self> {
        let family =
            header.text("general.architecture").ok_or_else(|| missing("general.architecture"))?;
        let architecture = Architecture::ALL.iter().find(|known| known.name == family);
        let architecture = architecture.ok_or_else(|| {
            let known: Vec<_> = Architecture::ALL.iter().map(|known| known.name).collect();
            error!(
                UnsupportedModel,
                "The architecture {family:?} is not supported; these are: {}.",
                known.join(", ")
            )
        })?;
        let key = |name: &str| format!("{family}.{name}");
        let size = |name: &str, default: Option<usize>, limit: usize| {
            let key = key(name);
            let value = if header.metadata.contains_key(&*key) {
                header.uniform_integer(&key)
            } else {
                default
            };
            let value = value.ok_or_else(|| missing(&key))?;
            ensure!(
                (1..=limit).contains(&value),
                InvalidModel,
                "The model's {key} is {value}, outside 1 to {limit}."
            );
            Ok(value)
        };
        let positive = |name: &str, default: Option<f64>| {
            let value = header.float(&key(name)).or(default);
            value
                .filter(|value| value.is_finite() && *value > 0.0)
                .ok_or_else(|| missing(&key(name)))
        };

        let hidden = size("embedding_length", None, limits::MATRIX_SIDE)?;
        let queries = size("attention.head_count", None, 1024)?;
        let multiplier = |name: &str, default: f32| match architecture.multipliers {
            true => positive(name, Some(default.into())).map(|value| value as f32),
            false => Ok(default),
        };
        let usual_head = architecture.head_size.unwrap_or(hidden / queries);
        let head = size("attention.key_length", Some(usual_head), LARGEST_HEAD)?;
        let heads = AttentionHeads {
            queries,
            key_values: size("attention.head_count_kv", Some(queries), queries)?,
            size: head,
            scale: multiplier("attention.scale", 1.0 / (head as f32).sqrt())?,
        };
        let embedding = header.tensors.iter().find(|tensor| tensor.name == "token_embd.weight");
        let vocabulary = embedding.and_then(|tensor| tensor.shape.get(1).copied());
        // `pack` reads the config before it has any tensor.
        let vocabulary = vocabulary.or(header.integer(&key("vocab_size")).map(|rows| rows as u64));
        let vocabulary = vocabulary.filter(|rows| (1..=limits::VOCABULARY as u64).contains(rows));
        let config = Self {
            name: header.text("general.name").unwrap_or(family).to_owned(),
            architecture,
            layers: size("block_count", None, limits::LAYERS)?,
            hidden,
            ffn: size("feed_forward_length", None, limits::MATRIX_SIDE)?,
            heads,
            vocabulary: vocabulary.ok_or_else(|| missing("token_embd.weight"))? as usize,
            context: size("context_length", None, 1 << 30)?,
            epsilon: positive("attention.layer_norm_rms_epsilon", None)? as f32,
            rope_base: positive("rope.freq_base", Some(architecture.rope_base))?,
            embedding_scale: multiplier("embedding_scale", 1.0)?,
            residual_scale: multiplier("residual_scale", 1.0)?,
            logit_scale: multiplier("logit_scale", 1.0)?,
            sampling: read_sampling(header, architecture.sampling),
            emo_only: header.integer("emochat.emo_only") == Some(1),
            adapter_hands_over: header.words(HANDS_OVER_KEY).is_some(),
        };

        let scaled =
            ["rope.scaling.factor", "rope.scale_linear"].map(|name| header.float(&key(name)));
        let scaled = scaled.iter().flatten().any(|factor| ![0.0, 1.0].contains(factor));
        let implied = if scaled { "linear" } else { "none" };
        let scaling = header.text(&key("rope.scaling.type")).unwrap_or(implied);
        ensure!(
            scaling == "none",
            UnsupportedModel,
            "RoPE scaling ({scaling:?}) is not supported."
        );
        for name in ["rope.dimension_count", "attention.value_length"] {
            let value = size(name, Some(head), LARGEST_HEAD)?;
            ensure!(
                value == head,
                UnsupportedModel,
                "A {name} of {value} with heads of {head} is not supported."
            );
        }
        let window = header.integer(&key("attention.sliding_window")).unwrap_or(0);
        ensure!(
            window == 0 || window >= config.context,
            UnsupportedModel,
            "Sliding-window attention is not supported."
        );
        ensure!(
            [hidden, config.ffn, config.query_width()]
                .iter()
                .all(|width| width.is_multiple_of(BLOCK))
                && head.is_multiple_of(8)
                && queries.is_multiple_of(heads.key_values),
            UnsupportedModel,
            "This shape is not supported: widths must be multiples of {BLOCK}, the head size of 8, and heads of key-value heads."
        );
        Ok(config)
    }

    pub fn query_width(&self) -> usize {
        self.heads.queries * self.heads.size
    }

    pub fn key_width(&self) -> usize {
        self.heads.key_values * self.heads.size
    }
}

/// Reads the sampling defaults from the keys where llama.cpp's converter and `pack` keep them.
fn read_sampling(header: &Header, advice: SamplingDefaults) -> SamplingDefaults {
    let stated = |key, most: f64| header.float(key).filter(|value| (0.0..=most).contains(value));
    let preset = header.text("general.name").and_then(Preset::find);
    let temperature = preset.and_then(|preset| preset.temperature).unwrap_or(advice.temperature);
    let top_k = header.integer("general.sampling.top_k");
    SamplingDefaults {
        temperature: stated("general.sampling.temp", 100.0).unwrap_or(temperature),
        top_p: stated("general.sampling.top_p", 1.0).unwrap_or(advice.top_p),
        top_k: top_k.filter(|top_k| (1..=limits::TOP_K).contains(top_k)).unwrap_or(advice.top_k),
        ..advice
    }
}
