//! Sentiment labels and chat from one small language model, on the CPU.
//!
//! ```no_run
//! let mut engine = emochat::Engine::open("my-model", emochat::Options::default())?;
//! println!("{}", engine.emo("The battery died after two days")?.label);
//! println!("{}", engine.chat("Name three colours.")?.reply);
//! # Ok::<(), emochat::Error>(())
//! ```

pub use emochat_core::{Error, ErrorCode, Language, Message, Result, Role};
pub use emochat_engine::{
    Answer, AspectOpinion, Both, CallOptions, Emotion, Engine, Event, Example, FinishReason, Info,
    Learned, Memory, Metrics, Options, Order, Output, Percentiles, Priority, Reply, Route,
    RouteTask, Router, SessionOptions, Source, Task, TaskMetrics, Theme, Usage,
};
#[doc(inline)]
pub use emochat_pack as pack;
pub use emochat_risk::{Risk, Safety};
