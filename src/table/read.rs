//! From the bytes of a file to a table.
//!
//! A table keeps the file's text and parses rows from it on demand. Stored as cells, a file would take
//! twenty times its size.

use encoding_rs::UTF_8;
use serde::Serialize;

use super::cells::{self, ColumnStats};
use super::columns::Columns;
use super::decode::{decode, decode_as};
use super::delimited;
use super::earlier::find_result_columns;
use super::format::{Format, Hints, Layout};
use super::guard::remove_guards;
use super::header::{self, HEADER_ROWS, Header};
use super::json::{self, Records};
use super::row::{Row, check_size, invalid, lines, listed, most_common, sample, too_large};
use super::split::Dialect;
use super::workbook::{Sheet, Workbook, is_workbook};
use emochat_core::Result;
use emochat_core::limits::TABLE_BYTES;

/// A file of texts, with a name for each column.
pub struct Table {
    /// The layout that keeps the file's shape and separator.
    pub layout: Layout,
    /// The names of the columns, which are their numbers where the file has none.
    pub header: Vec<String>,
    /// How many rows `rows` gives.
    pub row_count: usize,
    /// How the file was interpreted.
    pub reading: Reading,
    /// Whether to write a byte order mark, which Excel needs to read UTF-8. It is set if the input had
    /// one, or was not UTF-8.
    pub byte_order_mark: bool,
    pub(super) text: String,
    pub(super) source: Source,
    pub(super) top: Header,
    column_stats: Vec<ColumnStats>,
}

/// How a file was interpreted: its encoding, sheet and header. It is shown for the user to check.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// The encoding, unless it is UTF-8.
    pub encoding: Option<&'static str>,
    /// Whether the file is text with more than ASCII in it, so that its encoding matters.
    pub is_beyond_ascii: bool,
    /// Whether some bytes made no character in the encoding that was asked for.
    pub is_lossy: bool,
    /// Whether the file has a backslash before the quotes and separators that are part of a text.
    pub has_backslash_escapes: bool,
    /// The sheet that was read.
    pub sheet: Option<String>,
    /// All the sheets of the workbook.
    pub sheets: Vec<String>,
    /// Whether this kind of file can have a header row, which JSON and plain lines cannot.
    pub is_grid: bool,
    /// The line of the header, if there is one.
    pub header_line: Option<usize>,
    /// Rows above the header, such as a title.
    pub title_rows: usize,
    /// Rows under the header that continue it.
    pub more_header_rows: usize,
    /// The first line of a quoted cell that looks like several rows.
    pub stray_quote_line: Option<usize>,
}

pub(super) enum Source {
    Lines,
    Delimited(Dialect),
    Json(Records),
    Sheet(Sheet),
}

impl Table {
    /// Reads a whole file. Only the extension of `file_name` is used.
    pub fn read(bytes: Vec<u8>, file_name: &str, hints: &Hints) -> Result<Self> {
        if bytes.len() > TABLE_BYTES {
            return Err(too_large(format!("{} MiB", TABLE_BYTES >> 20)));
        }
        if is_workbook(&bytes) {
            return Self::read_workbook(Workbook::open(bytes)?, hints);
        }
        let decoded = match &hints.encoding {
            Some(name) => decode_as(bytes, name)?,
            None => decode(bytes)?,
        };
        let (source, layout) = source_of(&decoded.text, file_name, hints)?;
        let mut table = Self::scan(decoded.text, source, layout, hints)?;
        table.reading.encoding = (decoded.encoding != UTF_8).then(|| decoded.encoding.name());
        table.reading.is_lossy = decoded.is_lossy;
        table.byte_order_mark = decoded.has_byte_order_mark || decoded.encoding != UTF_8;
        Ok(table)
    }

    /// Reads the sheet that was asked for, or else the first with a column of texts, or else the first
    /// with rows.
    fn read_workbook(mut workbook: Workbook, hints: &Hints) -> Result<Self> {
        let (sheets, mut hints) = (workbook.sheet_names(), hints.clone());
        if let Some((sheet, column)) = hints.column_name().and_then(|name| in_sheet(name, &sheets))
        {
            (hints.sheet, hints.text_column) = (Some(sheet.clone()), Some(column.to_owned()));
        }
        let mut first: Option<Result<Self>> = None;
        for name in
            sheets.iter().filter(|&name| hints.sheet.as_ref().is_none_or(|only| only == name))
        {
            let source = Source::Sheet(workbook.sheet(name)?);
            let read =
                Self::scan(String::new(), source, Layout::Workbook, &hints).map(|mut table| {
                    (table.reading.sheet, table.reading.sheets) =
                        (Some(name.clone()), sheets.clone());
                    table.byte_order_mark = true;
                    table
                });
            match &read {
                // A lone column without a heading is more often a cover note than the data.
                Ok(table) if table.top.index.is_none() && table.header.len() == 1 => {}
                Ok(table) if table.text_column(hints.text_column.as_deref()).is_ok() => {
                    return read;
                }
                Err(error) if error.code() == emochat_core::ErrorCode::InputTooLarge => {
                    return read;
                }
                _ => {}
            }
            let width =
                |read: &Result<Self>| read.as_ref().map_or(0, |table| table.header.len().min(2));
            first = first.filter(|first| width(first) >= width(&read)).or(Some(read));
        }
        first.unwrap_or_else(|| {
            Err(invalid(format!("There is no such sheet among {}.", listed(&sheets))))
        })
    }

    /// Finds the header, then goes through the rows once to count them and gather each column's
    /// statistics.
    fn scan(text: String, source: Source, layout: Layout, hints: &Hints) -> Result<Self> {
        let is_grid = matches!(source, Source::Delimited(_) | Source::Sheet(_));
        let first = if is_grid { sample(source.rows(&text)) } else { Vec::new() };
        let top = header::find(&first, hints);
        let mut reading = Reading {
            is_grid,
            is_beyond_ascii: !text.is_ascii(),
            has_backslash_escapes: matches!(source, Source::Delimited(dialect) if dialect.backslashes),
            header_line: top.index.map(|index| first[index].line),
            title_rows: top.index.unwrap_or(0),
            more_header_rows: top.index.map_or(0, |index| top.rows - index - 1),
            ..Reading::default()
        };

        let (mut column_stats, mut row_count) = (Vec::new(), 0);
        let mut widest = first[top.index.unwrap_or(0)..top.rows]
            .iter()
            .map(Row::filled_width)
            .max()
            .unwrap_or(1);
        for row in source.rows(&text).skip(top.rows) {
            (row_count, widest) = (row_count + 1, widest.max(row.filled_width()));
            check_size(row_count, widest)?;
            if row.problem.is_none() {
                cells::add_row(&mut column_stats, &row);
            }
            if let (Source::Delimited(dialect), None) = (&source, reading.stray_quote_line) {
                reading.stray_quote_line =
                    delimited::may_hide_rows(&row, &text, *dialect).then_some(row.line);
            }
        }
        if row_count == 0 {
            return Err(invalid("The file has no rows of data. Check that it was saved whole."));
        }

        let width = match (&source, top.index) {
            (Source::Json(records), _) => records.keys.len().max(1),
            (Source::Delimited(_), Some(index)) => widest.min(first[index].cells.len()),
            (Source::Delimited(_), None) => {
                widest.min(most_common(first.iter().map(|row| row.cells.len())))
            }
            _ => widest,
        };
        let mut header: Vec<String> = match (&source, top.index) {
            (Source::Json(records), _) => records.keys.clone(),
            (_, Some(index)) => {
                first[index].cells.iter().map(|name| name.trim().to_owned()).collect()
            }
            _ if width == 1 => vec!["text".to_owned()],
            _ => (1..=width).map(|number| number.to_string()).collect(),
        };
        header.resize(width, String::new());
        column_stats.resize(width, ColumnStats::default());
        let byte_order_mark = false;
        Ok(Self {
            layout,
            header,
            row_count,
            reading,
            byte_order_mark,
            text,
            source,
            top,
            column_stats,
        })
    }

    /// Every row of data that holds anything, each as wide as the header.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        // A spreadsheet keeps the guards of a labelled CSV file when it saves that as a workbook.
        let has_kept_guards = matches!(self.source, Source::Sheet(_))
            && self.header.iter().any(|name| name.trim_start_matches("emo_") == "confidence");
        self.source.rows(&self.text).skip(self.top.rows).map(move |mut row| {
            if has_kept_guards {
                remove_guards(&mut row.cells);
            }
            if let Source::Delimited(Dialect { separator: Some(separator), .. }) = self.source {
                delimited::merge_surplus_cells(&mut row, self.header.len(), separator);
            }
            row.cells.resize(self.header.len(), String::new());
            row
        })
    }

    /// The file's first rows unchanged, any of which might be the header.
    pub fn first_rows(&self) -> impl Iterator<Item = Row> {
        self.source.rows(&self.text).take(HEADER_ROWS.max(self.top.rows))
    }

    /// Finds the column of texts by the name or number in `choice`, or else by the columns' names and
    /// cells.
    pub fn text_column(&self, choice: Option<&str>) -> Result<usize> {
        let on_this_sheet = |name| in_sheet(name, self.reading.sheet.as_slice());
        let choice = choice.map(|name| on_this_sheet(name).map_or(name, |(_, column)| column));
        let mut columns = self.columns();
        // The app's own columns are never the texts, however wordy its notes and labels are.
        if let (None, Some((first @ 1.., true))) = (choice, find_result_columns(&self.header)) {
            columns.names = &self.header[..first];
        }
        columns.text(choice)
    }

    /// Finds the column of labels by the name or number in `choice`, or else by the columns' names.
    pub fn label_column(&self, choice: Option<&str>) -> Result<usize> {
        self.columns().label(choice)
    }

    /// Whether writing the table in `layout` loses nothing of the file, so that the output may replace
    /// it.
    pub fn is_whole_in(&self, layout: Layout) -> bool {
        match &self.source {
            _ if self.reading.is_lossy => false,
            Source::Sheet(_) => false,
            Source::Json(records) => layout == self.layout && !records.has_comments,
            _ => matches!(layout, Layout::Delimited(_)),
        }
    }

    fn columns(&self) -> Columns<'_> {
        let header_is_doubtful = self.top.is_doubtful;
        Columns { names: &self.header, column_stats: &self.column_stats, header_is_doubtful }
    }
}

impl Source {
    fn rows<'a>(&'a self, text: &'a str) -> Box<dyn Iterator<Item = Row> + 'a> {
        let alone = |(line, text): (usize, &str)| Row {
            line,
            cells: vec![text.to_owned()],
            ..Row::default()
        };
        match self {
            Self::Lines => Box::new(lines(text).map(alone)),
            Self::Delimited(dialect) => Box::new(dialect.split(text).map(|mut row| {
                remove_guards(&mut row.cells);
                row
            })),
            Self::Json(records) => Box::new(records.rows(text)),
            Self::Sheet(sheet) => Box::new(sheet.rows()),
        }
    }
}

/// Without a known extension, a file is lines unless its start is plainly something else.
fn source_of(text: &str, file_name: &str, hints: &Hints) -> Result<(Source, Layout)> {
    let by_content = || {
        if lines(text).next().is_some_and(|(_, line)| json::opens_objects(line)) {
            return Format::Json;
        }
        let names_columns = hints.no_header || hints.text_column.is_some();
        let separator = names_columns.then_some(b'\t');
        let separator = separator.or_else(|| delimited::find_separator(text, None, hints));
        separator.map_or(Format::Lines, Format::Delimited)
    };
    Ok(match hints.format.or_else(|| Format::of_file(file_name)).unwrap_or_else(by_content) {
        Format::Lines => (Source::Lines, Layout::Delimited(b'\t')),
        Format::Delimited(expected) => {
            let separator = delimited::find_separator(text, Some(expected), hints);
            let dialect = delimited::find_quoting(text, separator, expected);
            (Source::Delimited(dialect), Layout::Delimited(separator.unwrap_or(expected)))
        }
        Format::Json => {
            let is_named_document = Layout::of_file(file_name) == Some(Layout::JsonDocument);
            let records = Records::find(text, hints, is_named_document)?;
            let layout = if records.is_document { Layout::JsonDocument } else { Layout::JsonLines };
            (Source::Json(records), layout)
        }
    })
}

/// Splits `Sheet2!review`, in Excel's own notation, if it starts with one of the sheets.
fn in_sheet<'a, 'b>(name: &'a str, sheets: &'b [String]) -> Option<(&'b String, &'a str)> {
    sheets
        .iter()
        .find_map(|sheet| Some((sheet, name.strip_prefix(sheet.as_str())?.strip_prefix('!')?)))
}
