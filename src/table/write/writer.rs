//! Writes a table row by row, in any layout.

use std::io::{self, Write};

use serde_json::{Map, Value};

use super::delimited::Style;
use super::grid;
use super::json::Objects;
use super::plan::Plan;
use super::workbook::Book;
use crate::format::Layout;
use crate::read::Table;
use crate::row::Row;

/// Writes a table. Give it every row in order. Except in a workbook, each row reaches `out` at once.
pub struct Writer<'a, W> {
    table: &'a Table,
    plan: Plan<'a>,
    target: Target,
    out: W,
    has_begun: bool,
}

enum Target {
    Delimited(Style),
    Workbook(Box<Book>),
    Json(Objects),
}

impl<'a, W: Write> Writer<'a, W> {
    /// Fails if the layout cannot hold the table. Nothing is written yet.
    pub fn new(table: &'a Table, plan: Plan<'a>, out: W) -> emochat_core::Result<Self> {
        let target = match plan.layout {
            Layout::Delimited(separator) => Target::Delimited(Style::new(table, &plan, separator)),
            Layout::Workbook => Target::Workbook(Box::new(Book::new(table, &plan)?)),
            Layout::JsonLines | Layout::JsonDocument => Target::Json(Objects::new(table)),
        };
        Ok(Self { table, plan, target, out, has_begun: false })
    }

    /// Writes the next row with its results.
    pub fn write(&mut self, row: &Row, results: Map<String, Value>) -> io::Result<()> {
        let (table, plan) = (self.table, &self.plan);
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let lines = |results: &Map<String, Value>| {
            let top = if is_first { grid::top_rows(table, plan) } else { Vec::new() };
            top.into_iter().chain([grid::data_row(row, results, plan)])
        };
        let text = match &mut self.target {
            Target::Json(objects) => objects.next(table, plan, row, results),
            Target::Delimited(style) => {
                let opening = is_first.then(|| style.opening(table, plan));
                opening.into_iter().chain(lines(&results).map(|cells| style.line(&cells))).collect()
            }
            Target::Workbook(book) => {
                return lines(&results).try_for_each(|cells| book.add_row(&cells));
            }
        };
        self.out.write_all(text.as_bytes())?;
        self.out.flush()
    }

    /// Writes what follows the last row.
    pub fn finish(mut self) -> io::Result<()> {
        match &mut self.target {
            Target::Delimited(_) => {}
            Target::Workbook(book) => self.out.write_all(&book.save()?)?,
            Target::Json(objects) => {
                self.out.write_all(objects.closing(self.table, &self.plan).as_bytes())?;
            }
        }
        self.out.flush()
    }
}
