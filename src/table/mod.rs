//! Files of texts as people save them: lines, CSV, TSV and JSON Lines.

mod columns;
mod delimited;
mod json;
mod split;
mod write;

use crate::limits::{TABLE_BYTES, TABLE_CELLS};
use crate::{Error, ErrorCode, Result};

pub use write::SheetWriter;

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
    pub fn read(bytes: &[u8], file_name: &str, hints: &Hints) -> Result<Self> {
        if bytes.len() > TABLE_BYTES {
            return Err(too_large(format!("{} MiB", TABLE_BYTES >> 20)));
        }
        let marked = str::from_utf8(bytes).map_err(|error| {
            let line =
                1 + bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            invalid(format!(
                "Line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel, \"CSV UTF-8\")."
            ))
        })?;
        let text = marked.trim_start_matches('\u{feff}');
        let format = hints.format.or_else(|| Format::of_file(file_name));
        let mut table = match format.unwrap_or_else(|| format_by_content(text, hints)) {
            Format::Lines => read_lines(text)?,
            Format::Delimited(separator) => delimited::read(text, separator, hints)?,
            Format::Json => json::read(text)?,
        };
        if table.rows.is_empty() {
            return Err(invalid("The file has no rows of data. Check that it was saved whole."));
        }
        check_cells(table.rows.len().saturating_mul(table.header.len()))?;
        for row in &mut table.rows {
            row.cells.resize(table.header.len(), String::new());
        }
        table.byte_order_mark = text.len() < marked.len();
        Ok(table)
    }

    fn new(format: Format, header: Vec<String>, rows: Vec<Row>) -> Self {
        Self { format, header, rows, title_rows: 0, byte_order_mark: false }
    }
}

/// For `.txt` and standard input: lines, unless the start is plainly something else.
fn format_by_content(text: &str, hints: &Hints) -> Format {
    if lines(text).next().is_some_and(|(_, line)| json::opens_objects(line)) {
        Format::Json
    } else if hints.no_header || hints.text_column.is_some() || delimited::has_header(text) {
        Format::Delimited(b'\t')
    } else {
        Format::Lines
    }
}

fn read_lines(text: &str) -> Result<Table> {
    let mut rows = Vec::new();
    for (line, text) in lines(text) {
        check_cells(rows.len() + 1)?;
        rows.push(Row { line, cells: vec![text.to_owned()], ..Row::default() });
    }
    Ok(Table::new(Format::Lines, vec!["text".to_owned()], rows))
}

/// The lines that hold something, trimmed, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(all).filter(|(_, line)| !is_filler(line))
}

/// Blank, or the code fence that comes along when a table is copied from a chat.
fn is_filler(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || matches!(text.strip_prefix("```"), Some("" | "csv" | "tsv" | "json" | "jsonl" | "text"))
}

fn check_cells(count: usize) -> Result<()> {
    if count > TABLE_CELLS {
        return Err(too_large(format!("{TABLE_CELLS} cells")));
    }
    Ok(())
}

fn too_large(limit: String) -> Error {
    let message = format!("The file is over the limit of {limit}. Split it into smaller files.");
    Error::new(ErrorCode::InputTooLarge, message)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidFile, message.into())
}
