//! Files of texts as people save them: lines, CSV, TSV, JSON and Excel workbooks.

mod cells;
mod columns;
mod decode;
mod delimited;
mod earlier;
mod findings;
mod format;
mod guard;
mod header;
mod json;
mod names;
mod read;
mod row;
mod split;
mod workbook;
mod write;

pub use decode::decode;
pub use earlier::{Earlier, EarlierLabel, NOT_READ, RESULT_COLUMNS, aspect_columns};
pub use findings::{GroupKind, Grouping, Tally, percentages, suggest_aspects};
pub use format::{Format, Hints, Layout};
pub use read::{Reading, Table};
pub use row::Row;
pub use write::{Plan, Writer, delimited_line};
