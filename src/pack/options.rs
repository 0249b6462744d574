//! The options and the report of `pack`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;

use super::languages::Languages;
use emochat_core::{Error, Result, error};

/// How to pack a model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PackOptions {
    /// Without it, safetensors become `fast`, a large preset `q4_0`, and a GGUF keeps its types.
    pub quant: Option<Quant>,
    /// Keep only the layers that the sentiment head reads. Such a model cannot chat.
    pub emo_only: bool,
    /// Fit the sentiment heads and store them in the model. On by default.
    pub head: bool,
    /// LoRA adapters in PEFT's format: a task (`chat` or `emo`) and a folder. Each replaces any
    /// that the source has for that task.
    pub adapters: Vec<(String, PathBuf)>,
    /// Keep only the tokens that these languages need, for a smaller download. Other text still
    /// encodes, in more tokens.
    pub languages: Option<Languages>,
}

impl Default for PackOptions {
    fn default() -> Self {
        Self { quant: None, emo_only: false, head: true, adapters: Vec::new(), languages: None }
    }
}

/// The type of most of a packed model's matrices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quant {
    /// 8 bits: next to no loss.
    Q8_0,
    /// 5 bits: a smaller download.
    Q5_0,
    /// 4 bits, with more for the most sensitive matrices: the smallest download.
    Q4_0,
    /// Mostly 5 bits, rounded so that errors cancel on a calibration text. Packing takes minutes.
    Fast,
}

impl fmt::Display for Quant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Q8_0 => "q8_0",
            Self::Q5_0 => "q5_0",
            Self::Q4_0 => "q4_0",
            Self::Fast => "fast",
        })
    }
}

impl FromStr for Quant {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Q8_0, Self::Q5_0, Self::Q4_0, Self::Fast]
            .into_iter()
            .find(|quant| quant.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                error!(
                    InvalidOption,
                    "Unknown quantisation {name:?}. Use fast, q8_0, q5_0 or q4_0."
                )
            })
    }
}

/// What was written.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PackReport {
    /// The model's name.
    pub name: String,
    /// The size of all parts together.
    pub bytes: u64,
    /// How many files the weights are split into.
    pub parts: usize,
    /// How many layers were kept.
    pub layers: usize,
    /// The weights' licence, where the source states it.
    pub licence: Option<String>,
    /// Lines to show to whoever packed the model, such as each head's accuracy.
    pub notes: Vec<String>,
}
