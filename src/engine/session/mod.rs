//! Conversations that outlive a call.
//!
//! A session's record alone decides what the model sees at a turn. Everything else that a session
//! holds is a cache, so it may be computed early or freed at any moment.
//!
//! The model sees a sliding window of recent turns. *Compaction* moves older turns out of it and
//! puts *notes* in their place: a summary and a few quoted passages. The user's guide and the
//! export call a compaction a "fold".

mod ahead;
mod asking;
mod attention;
mod compaction;
mod next_window;
mod notes;
mod options;
mod recall;
mod record;
mod registry;
mod residents;
mod saved_kv;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod turn;
mod view;
mod window;

pub use options::{Memory, SessionOptions};
pub(crate) use registry::Sessions;
pub(crate) use turn::SessionCall;
