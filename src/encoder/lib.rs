//! BERT encoders. One is a model for labels and aspects, and search uses two: one embeds a text, and another
//! scores it against a question.

mod aspect_adapter;
mod aspect_head;
mod bert;
mod blocks;
mod file;
mod label_encoder;
mod label_packing;
mod published;
#[cfg(feature = "search")]
mod search_encoder;
#[cfg(feature = "search")]
mod tokenizer_check;
mod unigram;
mod vocabulary;

pub use aspect_adapter::{AspectAdapter, TrainedForAspects};
pub use aspect_head::{ASPECT_LABELS, AspectQuery, Evidence};
pub use bert::Adapter;
pub use label_encoder::{Heads, LabelEncoder, MAGIC};
pub use label_packing::{TrainedForLabels, pack_for_labels};
pub use published::{PUBLISHED_FILES, convert};
#[cfg(feature = "search")]
pub use search_encoder::Encoder;
