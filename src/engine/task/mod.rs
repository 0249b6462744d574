//! What the engine can do. No task uses another.
//!
//! Each is an `async fn` that reads from top to bottom and awaits the model through its call's
//! handle. No runtime is involved: the engine polls them, and cancels one by dropping it.

pub(crate) mod aspects;
pub(crate) mod chat;
pub(crate) mod emo;
pub(crate) mod router;
pub(crate) mod themes;
pub(crate) mod triage;
