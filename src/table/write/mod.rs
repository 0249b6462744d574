//! A table's rows on their way back out, each with its results.

mod delimited;
mod grid;
mod json;
mod plan;
mod workbook;
mod writer;

pub use delimited::delimited_line;
pub(super) use delimited::without_guard;
pub use plan::Plan;
pub use writer::Writer;
