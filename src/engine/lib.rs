//! The model, and everything that runs on it: tasks, sessions and the queue of calls.
//!
//! The `emochat` crate re-exports the documented API. What else is public here serves the other
//! crates of the workspace, and any release may change it.

mod grammar;
mod inference;
pub mod model;
pub mod openai;
mod options;
pub mod preset;
mod queue;
mod session;
mod task;
pub mod text;

pub use inference::{
    Answer, AspectOpinion, Both, Emotion, Event, FinishReason, Learned, Output, Reply, Route,
    RouteTask, Source, Theme, Usage,
};
pub use options::{CallOptions, Example, Options, Order, Priority, choose_threads};
pub use queue::{
    EncoderLoading, Engine, Info, Loading, Metrics, Percentiles, Task, TaskMetrics, internal,
};
pub use session::{Memory, SessionOptions};
pub use task::router::Router;
