//! A table and its rows.

use crate::limits::TABLE_CELLS;
use crate::{Error, ErrorCode, Result};

/// How a file lays out its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Lines,
    /// Cells with this separator. When reading, it is only the first one tried.
    Delimited(u8),
    Json,
}

impl Format {
    /// The format that a file's extension promises, if it promises one.
    pub fn of_file(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Delimited(b',')),
            "tsv" | "tab" => Some(Self::Delimited(b'\t')),
            "jsonl" | "ndjson" | "json" => Some(Self::Json),
            _ => None,
        }
    }
}

/// What the user knows about a file, where it does not speak for itself.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub format: Option<Format>,
    /// The first row is data, and the columns are named 1, 2, 3.
    pub no_header: bool,
    /// The text column's name, which also marks the header row.
    pub text_column: Option<String>,
}

#[derive(Debug)]
pub struct Table {
    pub format: Format,
    pub header: Vec<String>,
    /// Every row that holds anything, each as wide as the header.
    pub rows: Vec<Row>,
    /// Rows above the header, such as a title, which are not part of the table.
    pub title_rows: usize,
    /// Excel needs the mark to read UTF-8, so a file that came with one goes back with one.
    pub byte_order_mark: bool,
}

#[derive(Debug, Default)]
pub struct Row {
    /// The line of the file on which the row starts, from 1.
    pub line: usize,
    pub cells: Vec<String>,
    /// Why the cells cannot be trusted to lie in their columns.
    pub problem: Option<String>,
    /// A JSON object as it was written, so that its numbers and nesting are handed on unchanged.
    pub json: Option<String>,
}

impl Table {
    pub(super) fn new(format: Format, header: Vec<String>, rows: Vec<Row>) -> Self {
        Self { format, header, rows, title_rows: 0, byte_order_mark: false }
    }
}

/// The lines that hold something, trimmed, with their numbers.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(all).filter(|(_, line)| !is_filler(line))
}

/// Blank, or the code fence that comes along when a table is copied from a chat.
pub(super) fn is_filler(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || matches!(text.strip_prefix("```"), Some("" | "csv" | "tsv" | "json" | "jsonl" | "text"))
}

pub(super) fn check_cells(count: usize) -> Result<()> {
    if count > TABLE_CELLS {
        return Err(too_large(format!("{TABLE_CELLS} cells")));
    }
    Ok(())
}

pub(super) fn too_large(limit: String) -> Error {
    let message = format!("The file is over the limit of {limit}. Split it into smaller files.");
    Error::new(ErrorCode::InputTooLarge, message)
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidFile, message.into())
}
