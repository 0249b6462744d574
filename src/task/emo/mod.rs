//! A label for a text, from one pass on a cached prefix.

mod fit;
mod frame;
mod head;
mod label;
mod label_tree;
mod learn;
mod method;
#[cfg(not(target_arch = "wasm32"))]
mod packing;
#[cfg(not(target_arch = "wasm32"))]
mod shipped;

pub(crate) use head::SentimentHeads;
pub(crate) use label::Labeller;
pub(crate) use learn::learn;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use packing::fit_heads;
