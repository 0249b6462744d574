//! Finds the separator, the quoting and the header row of a CSV or TSV file.

use std::collections::BTreeMap;

use super::columns::{self, LABEL, TEXT};
use super::rows::{Format, Hints, Row, Table};
use super::split::Dialect;
use crate::Result;

const SEPARATORS: [u8; 4] = [b'\t', b',', b';', b'|'];
/// How much of the file's start decides its separator.
const SAMPLE_BYTES: usize = 256 << 10;
/// How far down a header may stand.
const HEADER_ROWS: usize = 30;

pub(super) fn read(text: &str, expected: u8, hints: &Hints) -> Result<Table> {
    let separator = find_separator(text, expected, hints).map(|found| found.separator);
    let mut rows = split(text, separator, expected == b'\t')?;
    drop_empty_last_columns(&mut rows);

    let named = named_header(&rows, hints);
    // The first row of an unnamed single column may be a text, and labelling a heading loses nothing.
    let has_heading =
        separator.is_some() || rows.first().is_some_and(|row| LABEL.is_in(&row.cells));
    let header_row = named
        .or_else(|| first_wide_row(&rows).filter(|_| has_heading))
        .filter(|_| !hints.no_header);
    let header = match header_row {
        Some(index) => rows.drain(..=index).next_back().map(|row| row.cells).unwrap_or_default(),
        None if separator.is_none() => vec!["text".to_owned()],
        None => {
            (1..=usual(rows.iter().map(|row| row.cells.len()))).map(|n| n.to_string()).collect()
        }
    };

    let separator = separator.unwrap_or(expected);
    for row in &mut rows {
        fold_surplus_cells(row, header.len(), separator);
    }
    let header = header.iter().map(|name| name.trim().to_owned()).collect();
    Ok(Table {
        title_rows: header_row.unwrap_or(0),
        ..Table::new(Format::Delimited(separator), header, rows)
    })
}

/// Whether text of no stated format is a table: its header names a text column, and its rows agree
/// with that header far better than commas in prose would.
pub(super) fn has_header(text: &str) -> bool {
    find_separator(text, b'\t', &Hints::default())
        .is_some_and(|found| found.names_text && found.agreement > 0.8)
}

struct Candidate {
    separator: u8,
    names_text: bool,
    /// How many rows are as wide as the header, and their share of the rows from there on.
    fitting: usize,
    agreement: f64,
}

/// None when the file is a single column.
fn find_separator(text: &str, expected: u8, hints: &Hints) -> Option<Candidate> {
    let sample =
        &text[..(0..=SAMPLE_BYTES.min(text.len())).rfind(|&end| text.is_char_boundary(end))?];
    let candidates = SEPARATORS.into_iter().filter_map(|separator| {
        let rows = split(sample, Some(separator), false).ok()?;
        let named = named_header(&rows, hints);
        let table = &rows[named.or_else(|| first_wide_row(&rows))?..];
        let width = table[0].cells.len();
        let fitting = table.iter().filter(|row| row.cells.len() == width).count();
        let agreement = fitting as f64 / table.len() as f64;
        // Without a known name, only the promised separator or a near-perfect fit makes columns.
        let credible = named.is_some() || separator == expected || (agreement > 0.9 && fitting > 1);
        (width > 1 && credible).then_some(Candidate {
            separator,
            names_text: named.is_some(),
            fitting,
            agreement,
        })
    });
    candidates.max_by_key(|found| (found.names_text, found.fitting, found.separator == expected))
}

/// Spreadsheets quote the cells of a TSV file, while most other programs leave `"` as it is. Such a
/// file is read both ways, and the reading with fewer ragged rows wins.
fn split(text: &str, separator: Option<u8>, expects_tabs: bool) -> Result<Vec<Row>> {
    let dialect = Dialect { separator: separator.map(char::from), quoting: true };
    let quoted = dialect.split(text)?;
    let is_tsv = separator.map_or(expects_tabs, |separator| separator == b'\t');
    if !is_tsv || !text.contains('"') {
        return Ok(quoted.rows);
    }
    let plain = Dialect { quoting: false, ..dialect }.split(text)?.rows;
    let width = usual(quoted.rows.iter().map(|row| row.cells.len()));
    let ragged = |rows: &[Row]| rows.iter().filter(|row| row.cells.len() != width).count();
    let quotes_are_text = quoted.loose_quotes || (width > 1 && plain.len() != quoted.rows.len());
    let is_plain = ragged(&plain) < ragged(&quoted.rows) + usize::from(quotes_are_text);
    Ok(if is_plain { plain } else { quoted.rows })
}

/// The row that names the text column.
///
/// Data can hold such a word too (`comment` as a kind of post). So once a full row has gone by, which
/// may be a header of unknown names, a row counts only on further evidence.
fn named_header(rows: &[Row], hints: &Hints) -> Option<usize> {
    let width = usual(rows.iter().map(span));
    let mut passed_full_row = false;
    let mut narrow = None;
    for (index, row) in rows.iter().enumerate().take(HEADER_ROWS) {
        let is_named = match &hints.text_column {
            Some(name) if name.parse::<usize>().is_err() => {
                !columns::named(&row.cells, name).is_empty()
            }
            // Alone on its row, "Great review" is more likely a text than a name.
            _ if !passed_full_row && span(row) == 1 && row.cells[0].trim().contains(' ') => false,
            _ if !passed_full_row => !TEXT.candidates(&row.cells).is_empty(),
            _ => {
                let after_gap =
                    row.line > rows[index - 1].line + 1 && !spans_lines(&rows[index - 1]);
                TEXT.is_in(&row.cells) && (after_gap || LABEL.is_in(&row.cells))
            }
        };
        if is_named && span(row) >= width {
            return Some(index);
        }
        // Narrower than the data: a title such as "Reviews", or the header of texts with unquoted commas.
        let heads_prose =
            || row.cells[0].trim() == "text" || rows[index + 1..].iter().any(|row| span(row) == 1);
        if is_named && (span(row) > 1 || heads_prose()) {
            narrow = narrow.or(Some(index));
        }
        passed_full_row |= row.cells.iter().filter(|cell| !cell.trim().is_empty()).count() >= width;
    }
    narrow
}

fn first_wide_row(rows: &[Row]) -> Option<usize> {
    let width = usual(rows.iter().map(span));
    rows.iter().position(|row| span(row) >= width)
}

/// The number of cells up to the last one that holds anything.
fn span(row: &Row) -> usize {
    row.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

fn spans_lines(row: &Row) -> bool {
    row.cells.iter().any(|cell| cell.contains('\n'))
}

/// The most frequent width; of two as frequent, the larger.
fn usual(widths: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::<usize, usize>::new();
    for width in widths {
        *counts.entry(width).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

fn drop_empty_last_columns(rows: &mut [Row]) {
    let width = rows.iter().map(span).max().unwrap_or(0);
    for row in rows {
        row.cells.truncate(width);
    }
}

/// Keeps the cells past the header's width in the last column, and marks the row.
fn fold_surplus_cells(row: &mut Row, width: usize, separator: u8) {
    let (count, separator) = (span(row), char::from(separator));
    if count > width {
        let last = row.cells.split_off(width - 1).join(&separator.to_string());
        row.cells.push(last);
        row.problem = Some(format!(
            "Line {} has {count} cells, but the table has {width} columns. Put quotes around a cell that holds {separator:?}.",
            row.line
        ));
    }
}
