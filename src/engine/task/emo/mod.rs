//! A label for a text, and classifiers for it, on a chat model or on an encoder.

mod classifier_file;
mod fit;
mod fitted_on;
mod label;
mod label_model;
mod label_set;
mod label_tree;
mod labels;
mod learn;
mod method;
mod ngrams;
mod on_chat_model;
mod on_encoder;
mod packed;
mod packing;
mod passes;
mod prior;
mod probe;
mod probe_file;
mod probe_fitting;
mod refine;
mod repeats;
mod shipped;
mod template;
mod training;
mod whole_text;

pub(crate) use label::Labeller;
pub(crate) use learn::learn;
pub(crate) use on_chat_model::OnChatModel;
pub(crate) use on_encoder::{EncoderModel, OnEncoder};
pub(crate) use packed::PackedProbes;
pub use packing::Fitted;
pub(crate) use packing::{fit_heads, keep_probes};
pub(crate) use prior::Priors;
pub use probe_file::NGRAMS_KEY;
pub(crate) use probe_file::PROBES_KEY;
