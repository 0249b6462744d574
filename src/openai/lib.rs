//! The parts of OpenAI's API that need no chat model. The engine's `openai` has the rest.

mod embeddings;
mod fields;
mod refusal;

pub use embeddings::Embeddings;
pub use fields::Fields;
pub use refusal::{Refusal, is_final, status_of};
