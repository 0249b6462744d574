//! What sets each supported architecture apart. `pack`, the loader and the forward pass all read
//! this one description.

/// Which two dimensions of a head RoPE rotates together.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum RopePairs {
    /// Neighbours. transformers pairs halves, so GGUF files permute the rows of Q and K to match.
    Interleaved,
    /// `i` and `i + size / 2`.
    Halves,
}

#[derive(Debug)]
pub(crate) struct Architecture {
    /// GGUF's `general.architecture`, and the prefix of its keys.
    pub name: &'static str,
    /// `model_type` in transformers' `config.json`.
    pub model_type: &'static str,
    pub rope_pairs: RopePairs,
    /// For a file that states none.
    pub rope_base: f64,
    /// For a file that states none, where it is not the hidden size over the number of heads.
    pub head_size: Option<usize>,
    /// For a file that names none.
    pub pre_tokenizer: Option<&'static str>,
    pub qkv_bias: bool,
    /// Whether each query head and each key head is RMS-normalised.
    pub qk_norm: bool,
}

const LLAMA: Architecture = Architecture {
    name: "llama",
    model_type: "llama",
    rope_pairs: RopePairs::Interleaved,
    rope_base: 10_000.0,
    head_size: None,
    pre_tokenizer: None,
    qkv_bias: false,
    qk_norm: false,
};

const QWEN2: Architecture = Architecture {
    name: "qwen2",
    model_type: "qwen2",
    rope_pairs: RopePairs::Halves,
    // Qwen1.5's files are older than the key.
    pre_tokenizer: Some("qwen2"),
    qkv_bias: true,
    ..LLAMA
};

const QWEN3: Architecture = Architecture {
    name: "qwen3",
    model_type: "qwen3",
    head_size: Some(128),
    qkv_bias: false,
    qk_norm: true,
    ..QWEN2
};

impl Architecture {
    pub const ALL: &[Self] = &[LLAMA, QWEN2, QWEN3];
}
