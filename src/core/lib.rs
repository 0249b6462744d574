//! What every other crate uses: errors, limits, languages, messages, and folders of parts.

mod clauses;
mod error;
pub mod folder;
pub mod format;
pub mod grams;
mod json;
mod language;
pub mod limits;
mod message;
pub mod parts;
mod passages;
pub mod progress;
mod small_talk;

pub use clauses::{clauses, without_joints};
pub use error::{Error, ErrorCode, Result, cannot};
pub use json::from_json;
pub use language::{Language, is_han};
pub use message::{Message, Role};
pub use passages::{SENTENCE_ENDS, passages, passages_within};
pub use small_talk::is_small_talk;
