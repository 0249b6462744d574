//! Files of texts as people save them: lines, CSV, TSV and JSON Lines.

mod columns;
mod delimited;
mod json;
mod read;
mod rows;
mod split;
mod write;

pub use rows::{Format, Hints, Row, Table};
pub use write::SheetWriter;
