//! The queue of calls, and the two backends that serve it: a chat model, and an encoder.

mod api;
mod aspect_loading;
mod backend;
mod calls;
mod chat_backend;
mod chat_dispatch;
mod chat_model;
mod chat_pass;
mod conversation;
mod encoder_backend;
mod encoder_loading;
mod encoder_pass;
mod heap;
pub mod internal;
mod loading;
mod logits;
mod metrics;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod queued_call;
mod request;
mod routing;
mod saved_kv;
mod scheduler;
mod sessions;
mod state;
mod supplement;
#[cfg(test)]
mod tests;

pub use backend::Info;
pub use encoder_loading::EncoderLoading;
pub use loading::Loading;
pub use metrics::{Metrics, Percentiles, TaskMetrics};
pub use request::Task;
pub use state::Engine;
