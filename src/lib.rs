//! Sentiment labels and chat from one small language model, on the CPU.
//!
//! ```no_run
//! let mut engine = emochat::Engine::open("my-model", emochat::Options::default())?;
//! println!("{}", engine.emo("The battery died after two days")?.label);
//! println!("{}", engine.chat("Name three colours.")?.reply);
//! # Ok::<(), emochat::Error>(())
//! ```

#![deny(unsafe_code)]

mod engine;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[allow(unsafe_code)]
mod kernel;
#[doc(hidden)]
pub mod limits;
mod manifest;
mod model;
mod options;
#[cfg(not(target_arch = "wasm32"))]
pub mod pack;
mod preset;
mod session;
#[doc(hidden)]
pub mod table;
mod task;
mod text;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use engine::{Engine, Info, Metrics, Percentiles, TaskMetrics};
pub use error::{Error, ErrorCode, Result};
pub use options::{CallOptions, Example, Language, Options, Order, Priority};
pub use session::{Memory, SessionOptions};
pub use task::router::{Route, RouteTask, Router};
pub use task::{
    Answer, Both, Emotion, Event, FinishReason, Learned, Output, Reply, Source, Task, Usage,
};
pub use text::{Message, Role};
