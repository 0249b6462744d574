//! Finds the sentence of a site that answers a question. It only ever quotes.
//!
//! BM25 and embeddings retrieve candidate sentences, and a cross-encoder reranks them. Two linear
//! models on their scores then pick the best one, and say how likely it is to be right.

mod code_lines;
mod conversation;
mod encoders;
mod excerpt;
mod index;
#[cfg(feature = "indexer")]
pub mod indexer;
mod keywords;
mod link;
mod manifest;
mod page;
mod question;
mod quote;
mod ranking;
mod repeats;
mod retrieval;
mod script;
mod sentences;
mod subject;
mod terms;
mod vector;
mod weights;

pub use conversation::{Context, LastAnswer};
pub use encoders::{EncoderSet, Encoders, embedder_repository};
pub use index::Index;
pub use manifest::{EncoderFiles, IndexManifest};
pub use page::{Note, Page, Paragraph};
pub use quote::{Findings, Hit, Quote};
pub use ranking::Candidate;
