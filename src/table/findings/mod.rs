//! What the app, `emochat aspects` and `emochat report` make of a table's results.

mod dates;
mod grouping;
mod ratings;
mod suggestions;
mod tally;

pub use grouping::{GroupKind, Grouping};
pub use suggestions::suggest_aspects;
pub use tally::{Tally, percentages};
