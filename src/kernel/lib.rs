//! Packed matrices, matmul, attention and the thread pool: nearly all of the product's `unsafe`.
//!
//! Every kernel is written once, over the eight-lane operations of [`simd::Simd`]. A lane is an
//! output, integer sums are exact and no multiply is fused with an add, so each instruction set
//! and thread count gives the same bits.
//!
//! It is a crate of its own, so that wasm can have it optimised for speed and all else for size.
//! A generic function would be compiled with its caller, so nothing public here is one. It uses
//! nothing but `std`, so that its tests compile alone for any target.

mod activations;
mod attention;
mod attention_tile;
mod block_dot;
mod cpu;
mod encoder;
mod float_rows;
mod kv_page;
mod lora;
mod matmul;
mod matrix;
mod narrow;
mod pool;
mod read_ahead;
mod screen;
mod simd;
#[cfg(test)]
mod tests;
mod tiles;
#[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
mod triples;
mod vector;

pub use activations::Activations;
pub use attention::{AttentionHeads, Run};
pub use attention_tile::{History, LARGEST_HEAD};
pub use cpu::Cpu;
pub use float_rows::weighted_sum;
pub use kv_page::{KvPage, PAGE};
pub use lora::{Lora, LoraB, LoraChoice};
pub use matrix::{BLOCK, Bits, Block, Matrix};
pub use pool::{Helper, Pool};
pub use simd::Isa;
