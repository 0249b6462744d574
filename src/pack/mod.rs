//! Turns a model as it is published into a folder that any static host can serve.

mod adapters;
mod blocks;
mod calibration;
mod check;
mod compensation;
mod emo_only;
mod emo_small;
mod failure;
mod heads;
mod hub;
mod locate;
mod options;
mod parts;
mod pipeline;
mod quantize;
mod replace;
mod safetensors;
mod source;
mod staged;
#[cfg(test)]
mod tokenizer_tests;
mod trained;

pub(crate) use hub::Hub;
pub use locate::locate;
pub(crate) use options::OnProgress;
pub use options::{PackOptions, PackProgress, PackReport, PackStage, Quant};
pub(crate) use parts::PART_SIZE;
pub use pipeline::pack;
pub(crate) use replace::{rename, write_durably};
