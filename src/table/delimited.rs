//! Finds the separator and the quoting of a CSV or TSV file.

use super::cells::is_number;
use super::format::Hints;
use super::header;
use super::names::TEXT;
use super::row::{Row, most_common, sample};
use super::split::{Dialect, stated_separator};

const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// How much of the file's start decides its separator.
const SAMPLE_BYTES: usize = 256 << 10;

/// Returns `None` if the file has a single column. `expected` is the separator that its extension
/// implies.
pub(super) fn find_separator(text: &str, expected: Option<u8>, hints: &Hints) -> Option<u8> {
    if let Some((separator, _)) = stated_separator(text) {
        return Some(separator);
    }
    let start = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let separator_score = |separator: u8| {
        let rows = sample(find_escaping(start, Some(separator)).split(start));
        Some((separator_score(&rows, separator, expected, hints)?, separator))
    };
    // A tie goes to the later separator, which is less likely to be there by chance.
    let best = SEPARATORS
        .into_iter()
        .filter_map(separator_score)
        .max_by_key(|&(separator_score, _)| separator_score);
    best.map(|(_, separator)| separator)
}

/// Scores a separator: first by whether the header names a text column, then by how many rows have the
/// header's width. Returns `None` if the rows do not look like a table.
fn separator_score(
    rows: &[Row],
    separator: u8,
    expected: Option<u8>,
    hints: &Hints,
) -> Option<(bool, usize)> {
    let header = header::find(rows, hints);
    let table = &rows[header.index.unwrap_or(0)..];
    let width = table.first().map(|row| row.cells.len()).filter(|&width| width > 1)?;
    let fitting = table.iter().filter(|row| row.cells.len() == width).count();
    let agreement = fitting as f64 / table.len() as f64;
    let is_regular = agreement > 0.9 && fitting > 1;
    let has_header = header.index.is_some() && !header.is_doubtful;

    // People put a space after a comma, and programs seldom do.
    let is_spaced = |row: &&Row| row.cells.get(1).is_some_and(|cell| cell.starts_with(' '));
    let is_prose = separator != b'\t'
        && hints.column_number() < Some(2)
        && 2 * table.iter().filter(is_spaced).count() >= fitting;
    let has_lone_heading = rows[0].cells.len() == 1 && TEXT.is_clear_name(&rows[0].cells[0]);
    let is_credible = match expected {
        None if header.names_text => agreement > 0.8,
        None => is_regular && (separator == b'\t' || (has_header && !is_prose)),
        Some(_) if header.names_text => true,
        Some(_) if has_lone_heading && !has_header => false,
        Some(_) if is_prose => is_regular && header.has_numbers_below,
        Some(expected) => is_regular || separator == expected,
    };
    is_credible.then_some((header.names_text, fitting))
}

/// How well a dialect fits a text.
struct Fit {
    rows: usize,
    /// The rows that are not as wide as the table.
    ragged: usize,
    loose_quotes: usize,
    quoted_cells: usize,
}

impl Fit {
    fn of(dialect: Dialect, text: &str, width: usize) -> Self {
        let tally =
            |(rows, ragged), row: Row| (rows + 1, ragged + usize::from(row.cells.len() != width));
        let mut split = dialect.split(text);
        let (rows, ragged) = split.by_ref().fold((0, 0), tally);
        Self { rows, ragged, loose_quotes: split.loose_quotes, quoted_cells: split.quoted_cells }
    }

    fn faults(&self) -> usize {
        self.ragged + self.loose_quotes
    }
}

fn usual_width(dialect: Dialect, text: &str) -> usize {
    most_common(dialect.split(text).map(|row| row.cells.len()))
}

/// Spreadsheets write a quote inside a cell as `""`, and many databases as `\"`. A file that could be
/// either is read both ways, and the backslashes win if they leave fewer faults.
fn find_escaping(text: &str, separator: Option<u8>) -> Dialect {
    let standard = Dialect::standard(separator);
    let is_escape =
        |pair: &[u8]| pair[0] == b'\\' && (pair[1] == b'"' || Some(pair[1]) == separator);
    if !text.as_bytes().windows(2).any(is_escape) {
        return standard;
    }
    let escaped = Dialect { backslashes: true, ..standard };
    let faults = |dialect| Fit::of(dialect, text, usual_width(dialect, text)).faults();
    if faults(escaped) < faults(standard) { escaped } else { standard }
}

/// Spreadsheets quote the cells of a TSV file, while most other programs leave `"` as it is. Such a
/// file is read both ways, and the reading with fewer ragged rows wins.
pub(super) fn find_quoting(text: &str, separator: Option<u8>, expected: u8) -> Dialect {
    let dialect = find_escaping(text, separator);
    if separator.unwrap_or(expected) != b'\t' || !text.contains('"') {
        return dialect;
    }
    let unquoted = Dialect { quoting: false, ..Dialect::standard(separator) };
    let width = usual_width(dialect, text);
    let (quoted, plain) = (Fit::of(dialect, text, width), Fit::of(unquoted, text, width));
    let quotes_are_text = quoted.loose_quotes > 0
        || quoted.quoted_cells == 0
        || (width > 1 && plain.rows != quoted.rows);
    if plain.ragged < quoted.ragged + usize::from(quotes_are_text) { unquoted } else { dialect }
}

/// Whether a row with line breaks looks like several rows that two stray quotes have joined.
pub(super) fn may_hide_rows(row: &Row, text: &str, dialect: Dialect) -> bool {
    let source = &text[row.source.clone()];
    let is_alike = |line: Row| {
        line.cells.len() == row.cells.len()
            && line.cells.iter().zip(&row.cells).all(|(a, b)| is_number(a) == is_number(b))
    };
    row.cells.len() > 1
        && source.contains('\n')
        && Dialect { quoting: false, ..dialect }.split(source).all(is_alike)
}

/// Keeps the cells past the header's width in the last column, and marks the row.
pub(super) fn merge_surplus_cells(row: &mut Row, width: usize, separator: u8) {
    let (count, separator) = (row.filled_width(), char::from(separator));
    if count > width {
        row.cells.truncate(count);
        let last = row.cells.split_off(width - 1).join(&separator.to_string());
        row.cells.push(last);
        row.problem = Some(format!(
            "Line {} has {count} cells, but the table has {width} columns. Put quotes around a cell that holds {separator:?}.",
            row.line
        ));
    }
}
