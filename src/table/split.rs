//! Cuts delimited text into cells.
//!
//! The `csv` reader does not suit files from the wild: a quote that never closes swallows the rows
//! after it without an error, and a quote after `, ` is not seen. Here a cell is quoted only if its
//! closing quote ends it, and any other quote is an ordinary character.

use super::row::{Row, is_filler};
use emochat_core::limits::TABLE_COLUMNS;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// A file with a single column has no separator.
    pub separator: Option<u8>,
    pub quoting: bool,
    /// A backslash makes the quote, separator, line break or backslash after it part of the text.
    pub backslashes: bool,
}

/// An iterator over the rows that are not blank.
pub(super) struct Split<'a> {
    dialect: Dialect,
    text: &'a str,
    rest: &'a str,
    line: usize,
    /// How many cells have held a quote without being quoted, which no program that quotes would write.
    pub loose_quotes: usize,
    /// How many cells were properly quoted.
    pub quoted_cells: usize,
}

impl Dialect {
    /// CSV as spreadsheets write it.
    pub fn standard(separator: Option<u8>) -> Self {
        Self { separator, quoting: true, backslashes: false }
    }

    pub fn split(self, text: &str) -> Split<'_> {
        let (rest, line) = match stated_separator(text) {
            Some((_, rest)) => (rest, 2),
            None => (text, 1),
        };
        Split { dialect: self, text, rest, line, loose_quotes: 0, quoted_cells: 0 }
    }

    /// The cell that `text` starts with and what follows it, if that cell is properly quoted.
    fn quoted_cell(self, text: &str) -> Option<(String, &str)> {
        let inside = text.trim_start_matches(' ').strip_prefix('"').filter(|_| self.quoting)?;
        let next_quote = |text: &str| self.find_unescaped(text, |byte| byte == b'"');
        let mut end = next_quote(inside)?;
        while inside[end + 1..].starts_with('"') {
            end += 2 + next_quote(&inside[end + 2..])?;
        }
        let after = inside[end + 1..].trim_start_matches(' ');
        let closed = after.bytes().next().is_none_or(|byte| self.ends_cell(byte));
        closed.then(|| (self.unescape(&inside[..end], true), after))
    }

    fn find_unescaped(self, text: &str, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
        let mut is_escaped = false;
        text.bytes().position(|byte| {
            let is_found = !is_escaped && is_wanted(byte);
            is_escaped = self.backslashes && !is_escaped && byte == b'\\';
            is_found
        })
    }

    /// Any other backslash stays, as some exporters do not double the one in `C:\new`.
    fn unescape(self, cell: &str, is_quoted: bool) -> String {
        if !self.backslashes {
            return if is_quoted { cell.replace("\"\"", "\"") } else { cell.to_owned() };
        }
        let (mut text, mut rest) = (String::new(), cell.chars().peekable());
        while let Some(c) = rest.next() {
            let is_escaped = |&next: &char| match c {
                '\\' => {
                    matches!(next, '"' | '\\') || (next.is_ascii() && self.ends_cell(next as u8))
                }
                _ => is_quoted && c == '"' && next == '"',
            };
            text.push(rest.next_if(is_escaped).unwrap_or(c));
        }
        text
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == b'\n' || byte == b'\r' || Some(byte) == self.separator
    }
}

/// The separator that Excel's `sep=;` line names, and the text after that line.
pub(super) fn stated_separator(text: &str) -> Option<(u8, &str)> {
    let named = text.trim_start_matches('"').strip_prefix("sep=")?;
    let separator =
        named.bytes().next().filter(|&byte| byte == b'\t' || byte.is_ascii_punctuation())?;
    let rest = named[1..].trim_start_matches(['"', char::from(separator)]);
    rest.starts_with(['\r', '\n']).then(|| (separator, after_line_break(rest)))
}

fn after_line_break(text: &str) -> &str {
    let text = text.strip_prefix('\r').unwrap_or(text);
    text.strip_prefix('\n').unwrap_or(text)
}

impl Split<'_> {
    fn parse_row(&mut self) -> Row {
        let mut row = Row { line: self.line, ..Row::default() };
        let (start, mut dialect) = (self.text.len() - self.rest.len(), self.dialect);
        loop {
            // Past the column limit, the rest of the row becomes one cell. That shows the excess and
            // bounds the memory.
            if row.cells.len() == TABLE_COLUMNS {
                dialect.separator = None;
            }
            let rest = self.rest;
            let quoted = dialect.quoted_cell(rest);
            self.quoted_cells += usize::from(quoted.is_some());
            let (cell, after) = quoted.unwrap_or_else(|| {
                let end = dialect.find_unescaped(rest, |byte| dialect.ends_cell(byte));
                let (cell, after) = rest.split_at(end.unwrap_or(rest.len()));
                self.loose_quotes +=
                    usize::from(dialect.find_unescaped(cell, |byte| byte == b'"').is_some());
                (dialect.unescape(cell, false), after)
            });
            self.line += cell.bytes().filter(|&byte| byte == b'\n').count();
            row.cells.push(cell);
            if after.bytes().next().is_some_and(|byte| Some(byte) == dialect.separator) {
                self.rest = &after[1..];
            } else {
                row.source = start..self.text.len() - after.len();
                (self.rest, self.line) = (after_line_break(after), self.line + 1);
                return row;
            }
        }
    }
}

impl Iterator for Split<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        while !self.rest.is_empty() {
            let row = self.parse_row();
            if !row.cells.iter().all(|cell| is_filler(cell)) {
                return Some(row);
            }
        }
        None
    }
}
