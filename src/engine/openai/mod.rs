//! OpenAI's routes that generate text, as the server and a page's `fetch` both answer them.

mod answer;
mod chunks;
mod messages;
mod models;
mod request;
mod responses;

pub use answer::{Api, Completion, Frame};
pub use emochat_openai::{Embeddings, Fields, Refusal, is_final, status_of};
pub use models::{model, models};
