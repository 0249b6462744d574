//! Cuts delimited text into cells.
//!
//! The `csv` reader does not suit files from the wild: a quote that never closes swallows the rows
//! after it without an error, and a quote after `, ` is not seen. Here a cell is quoted only if its
//! closing quote ends it, and any other quote is an ordinary character.

use super::rows::{Row, check_cells, is_filler};
use crate::Result;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// None for a single column.
    pub separator: Option<char>,
    pub quoting: bool,
}

#[derive(Default)]
pub(super) struct Split {
    /// The rows that hold anything.
    pub rows: Vec<Row>,
    /// Whether a quote stood outside a quoted cell, which no program that quotes would write.
    pub loose_quotes: bool,
}

impl Dialect {
    pub fn split(self, mut rest: &str) -> Result<Split> {
        let mut split = Split::default();
        let (mut line, mut kept_cells) = (1, 0);
        while !rest.is_empty() {
            let mut row = Row { line, ..Row::default() };
            loop {
                let (cell, after) = self.quoted_cell(rest).unwrap_or_else(|| {
                    let (cell, after) =
                        rest.split_at(rest.find(|c| self.ends_cell(c)).unwrap_or(rest.len()));
                    split.loose_quotes |= cell.contains('"');
                    (cell.to_owned(), after)
                });
                line += cell.matches('\n').count();
                row.cells.push(cell);
                check_cells(kept_cells + row.cells.len())?;
                match self.separator.and_then(|separator| after.strip_prefix(separator)) {
                    Some(next_cell) => rest = next_cell,
                    None => {
                        let after = after.strip_prefix('\r').unwrap_or(after);
                        rest = after.strip_prefix('\n').unwrap_or(after);
                        break;
                    }
                }
            }
            line += 1;
            if !row.cells.iter().all(|cell| is_filler(cell)) {
                kept_cells += row.cells.len();
                row.cells.shrink_to_fit();
                split.rows.push(row);
            }
        }
        Ok(split)
    }

    /// The cell that `text` starts with and what follows it, if that cell is properly quoted.
    fn quoted_cell(self, text: &str) -> Option<(String, &str)> {
        let inside = text.trim_start_matches(' ').strip_prefix('"').filter(|_| self.quoting)?;
        let mut end = inside.find('"')?;
        while inside[end + 1..].starts_with('"') {
            end += 2 + inside[end + 2..].find('"')?;
        }
        let after = inside[end + 1..].trim_start_matches(' ');
        let closed = after.chars().next().is_none_or(|c| self.ends_cell(c));
        closed.then(|| (inside[..end].replace("\"\"", "\""), after))
    }

    fn ends_cell(self, c: char) -> bool {
        c == '\n' || c == '\r' || Some(c) == self.separator
    }
}
