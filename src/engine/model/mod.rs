//! The network: its files, its shape, its weights, and the forward pass.
//! It is the only layer that uses the kernels.

pub mod adapter;
mod architecture;
mod config;
pub mod folder;
mod forward;
pub mod gguf;
mod kv_cache;
mod kv_file;
pub mod layout;
mod loader;
pub mod manifest;
pub(crate) mod origin;
mod output_head;
pub mod peft;
mod span;
mod tensor;
mod weights;

pub use adapter::AdapterTask;
pub use architecture::Architecture;
pub(crate) use architecture::SamplingDefaults;
pub use config::Config;
pub use emochat_kernel::Helper;
pub use emochat_kernel::Pool;
pub(crate) use forward::Runner;
pub(crate) use kv_cache::KvCache;
pub(crate) use kv_file::KvFile;
pub use kv_file::kv_files_to_keep;
pub use loader::WeightLoader;
pub use origin::LANGUAGES_KEY;
pub(crate) use span::{EarlyExit, Readout, Span};
pub(crate) use weights::Model;
