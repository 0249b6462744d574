//! CSV and TSV whose cells stay text in a spreadsheet.

use super::grid::Cell;
use super::plan::Plan;
use crate::guard::needs_guard;
use crate::read::{Source, Table};
use crate::row::Kind;
use crate::split::stated_separator;

pub(super) struct Style {
    separator: u8,
    quoting: bool,
    line_end: &'static str,
}

impl Style {
    /// Most programs read TSV without quoting, so TSV is quoted only if a cell needs it.
    pub fn new(table: &Table, plan: &Plan, separator: u8) -> Self {
        let needs_quotes =
            |cell: &String| cell.trim_start().starts_with('"') || cell.contains(['\t', '\n', '\r']);
        let quoting = separator != b'\t'
            || plan.columns.iter().any(|&name| needs_quotes(&name.to_owned()))
            || table.header.iter().chain(plan.labels).any(needs_quotes)
            || table.first_rows().chain(table.rows()).any(|row| row.cells.iter().any(needs_quotes));
        let has_crlf = table.text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        Self { separator, quoting, line_end: if plan.is_file && has_crlf { "\r\n" } else { "\n" } }
    }

    /// What comes before the first row.
    pub fn opening(&self, table: &Table, plan: &Plan) -> String {
        let mut opening = String::from(if plan.byte_order_mark { "\u{feff}" } else { "" });
        let is_stated = matches!(table.source, Source::Delimited(_))
            && stated_separator(&table.text).is_some_and(|(stated, _)| stated == self.separator);
        if plan.is_file && is_stated {
            opening += &format!("sep={}{}", char::from(self.separator), self.line_end);
        }
        opening
    }

    pub fn line(&self, cells: &[Cell]) -> String {
        if cells.is_empty() {
            return self.line_end.to_owned();
        }
        let text = |(text, kind): &Cell| match kind {
            // Semicolons mean a spreadsheet that writes its decimals with a comma.
            Some(Kind::Number) if self.separator == b';' => text.replace('.', ","),
            _ if needs_guard(text) => format!("'{text}"),
            _ => text.clone(),
        };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(self.separator)
            .quote_style(if self.quoting {
                csv::QuoteStyle::Necessary
            } else {
                csv::QuoteStyle::Never
            })
            .buffer_capacity(256)
            .from_writer(Vec::new());
        writer.write_record(cells.iter().map(text)).expect("memory takes any bytes");
        let mut line = writer.into_inner().expect("memory takes any bytes");
        line.pop();
        String::from_utf8(line).expect("the cells are UTF-8") + self.line_end
    }
}

/// One row of CSV or quoted TSV, with its line break.
pub fn delimited_line(cells: &[String], separator: u8) -> String {
    let cells: Vec<Cell> = cells.iter().map(|text| (text.clone(), None)).collect();
    Style { separator, quoting: true, line_end: "\n" }.line(&cells)
}

impl Table {
    /// How many cells get a leading `'` in CSV or TSV, lest a spreadsheet run them as formulas.
    pub fn formula_cells(&self) -> usize {
        let rows = self.first_rows().take(self.top.rows).chain(self.rows());
        rows.map(|row| row.cells.iter().filter(|cell| needs_guard(cell)).count()).sum()
    }
}
