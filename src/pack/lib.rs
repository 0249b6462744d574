//! Turns a model as it is published into a folder that any static host can serve.

#![deny(missing_docs)]

mod adapters;
mod blocks;
mod calibration;
mod check;
mod emo_mini;
mod emo_only;
mod emo_small;
mod failure;
mod folder;
mod gptq;
mod heads;
mod languages;
mod locate;
mod options;
mod parts;
mod pipeline;
mod quantize;
mod safetensors;
mod source;
mod staged;
#[cfg(test)]
mod tokenizer_tests;
mod trained;
mod vocabulary;

pub use emochat_core::progress::{PackProgress, PackStage};
pub use languages::Languages;
pub use locate::locate;
pub use options::{PackOptions, PackReport, Quant};
pub use pipeline::pack;
