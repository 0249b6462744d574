//! Commands that work through a file: `emo --file`, `eval` and `learn`.

mod annotate;
mod batch;
mod eval;
mod label;
mod label_flags;
mod labelled;
mod learn;
mod out_file;
mod scores;
mod texts;

pub use annotate::{Annotation, annotate};
pub use batch::possible_labels;
pub use eval::{EvalArgs, eval};
pub use label::label;
pub use label_flags::{LabelFlags, label_names};
pub use learn::{LearnArgs, learn};
pub use out_file::{OutFile, refuse_to_replace};
pub use texts::{TableFlags, Texts};
