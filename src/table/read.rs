//! From the bytes of a file to a table.

use super::rows::{Format, Hints, Row, Table, check_cells, invalid, lines, too_large};
use super::{delimited, json};
use crate::Result;
use crate::limits::TABLE_BYTES;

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
