//! CSV and TSV whose cells stay text in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

pub struct SheetWriter<W: Write>(csv::Writer<W>);

impl<W: Write> SheetWriter<W> {
    /// `cells` is the text to come. Most programs read TSV without quoting, so TSV is quoted only if
    /// one of them needs it.
    pub fn new<'a>(out: W, separator: u8, mut cells: impl Iterator<Item = &'a String>) -> Self {
        let needs_quotes =
            |cell: &String| cell.trim_start().starts_with('"') || cell.contains(['\t', '\n', '\r']);
        let plain = separator == b'\t' && !cells.any(needs_quotes);
        let style = if plain { csv::QuoteStyle::Never } else { csv::QuoteStyle::Necessary };
        Self(
            csv::WriterBuilder::new()
                .delimiter(separator)
                .quote_style(style)
                .flexible(true)
                .from_writer(out),
        )
    }

    pub fn write_row<'a>(&mut self, cells: impl IntoIterator<Item = &'a String>) -> io::Result<()> {
        let cells: Vec<_> = cells.into_iter().map(|cell| without_formula(cell)).collect();
        self.0.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(
            |error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            },
        )?;
        self.0.flush()
    }
}

/// Puts `'` before what a spreadsheet would run as a formula. Numbers such as -5 stay numbers.
fn without_formula(cell: &str) -> Cow<'_, str> {
    let content = cell.trim();
    let is_number = content.strip_prefix(['-', '+']).is_some_and(|digits| {
        digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && digits.replace(',', ".").parse::<f64>().is_ok()
    });
    if content.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number {
        Cow::Owned(format!("'{cell}"))
    } else {
        Cow::Borrowed(cell)
    }
}
