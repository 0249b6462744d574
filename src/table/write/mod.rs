//! Writes a table's rows back out, each with its results.

mod delimited;
mod grid;
mod json;
mod plan;
mod workbook;
mod writer;

pub use delimited::delimited_line;
pub use plan::Plan;
pub use writer::Writer;
