//! A file of texts, opened as its flags say.

use std::path::{Path, PathBuf};

use clap::Args;
use emochat_table::{Format, Hints, Row, Table};

use crate::disk;
use crate::failure::{Failure, InFile, Result};
use crate::flags::choice;
use crate::output::note;

const FORMATS: &[(&str, Format)] = &[
    ("lines", Format::Lines),
    ("csv", Format::Delimited(b',')),
    ("tsv", Format::Delimited(b'\t')),
    ("jsonl", Format::Json),
];

#[derive(Args, Default)]
#[command(next_help_heading = "Files")]
pub struct TableFlags {
    /// The column of texts, by name or number; SHEET!NAME picks a sheet too [default: by the names and the cells]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The file's format [default: by its extension and content]
    #[arg(long, value_parser = choice(FORMATS), ignore_case = true)]
    format: Option<Format>,
    /// The first row is data; the columns are named 1, 2, 3
    #[arg(long)]
    no_header: bool,
    /// The file's encoding, such as utf-8, windows-1252 or gbk [default: a guess, which a note names]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The file is not the command's main one, so no flag can describe it.
    #[arg(skip)]
    secondary_file: bool,
}

/// A table, and where its texts are.
pub struct Texts {
    pub path: PathBuf,
    pub table: Table,
    pub column: usize,
}

impl TableFlags {
    /// For a file that is not the command's main one.
    pub fn secondary_file() -> Self {
        Self { secondary_file: true, ..Self::default() }
    }

    pub fn read(&self, path: &Path) -> Result<Texts> {
        let hints = Hints {
            format: self.format,
            no_header: self.no_header,
            text_column: self.column.clone(),
            encoding: self.encoding.clone(),
            ..Hints::default()
        };
        let table =
            Table::read(disk::read(path)?, &path.to_string_lossy(), &hints).in_file(path)?;
        let column = table.text_column(self.column.as_deref()).in_file(path).map_err(|failure| {
            self.advise(failure, if !table.reading.is_grid {
                "Choose one with --column."
            } else {
                "Choose one with --column. Add --no-header if the first row is data, or --format lines if each line is one text."
            })
        })?;
        Ok(Texts { path: path.to_owned(), table, column })
    }

    pub fn advise(&self, failure: Failure, on_flags: &str) -> Failure {
        failure.advise(if self.secondary_file {
            "Name one column text and one label."
        } else {
            on_flags
        })
    }
}

impl Texts {
    /// Says how the file was read, as a wrong column or header would otherwise go unseen.
    pub fn describe(&self, label_column: Option<usize>) {
        let (table, reading, path) = (&self.table, &self.table.reading, self.path.display());
        let column = |index: usize| format!("column {} ({:?})", index + 1, table.header[index]);
        let mut facts = Vec::new();
        facts.extend(reading.encoding.map(|name| format!("read as {name}")));
        if reading.has_backslash_escapes {
            facts.push("backslashes read as escapes".to_owned());
        }
        if let Some(sheet) = &reading.sheet {
            facts.push(format!("sheet {sheet:?}, of {}", reading.sheets.len()));
        }
        // Plain lines leave nothing to choose.
        if reading.is_grid || table.header != ["text"] {
            facts.push(format!("texts from {}", column(self.column)));
        }
        facts.extend(label_column.map(|index| format!("labels from {}", column(index))));
        match (reading.header_line, reading.more_header_rows) {
            (Some(line), 0) => facts.push(format!("header on line {line}")),
            (Some(line), more) => {
                facts.push(format!("header on line {line}, with {more} more row(s)"))
            }
            (None, _) if reading.is_grid => facts.push("no header".to_owned()),
            (None, _) => {}
        }
        if !facts.is_empty() {
            note(format_args!("note: {path}: {}", facts.join("; ")));
        }
        if reading.is_lossy {
            note(format_args!(
                "note: {path}: some bytes fit no character of that encoding, and are read as U+FFFD"
            ));
        }
        if let Some(line) = reading.stray_quote_line {
            note(format_args!(
                "note: {path}: a quote on line {line} joins lines that look like rows of their own; if they are, remove it"
            ));
        }
    }

    pub fn text<'a>(&self, row: &'a Row) -> Result<&'a str> {
        match &row.problem {
            Some(problem) => Err(Failure::new("invalid_file", problem)),
            None => Ok(row.cells[self.column].trim()),
        }
    }
}
