//! Writes an .xlsx file of one sheet. Its cells have types, so no text can run as a formula.

use std::io;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError};

use super::grid::Cell;
use super::plan::Plan;
use crate::format::Layout;
use crate::read::Table;
use crate::row::Kind;
use emochat_core::{Error, ErrorCode, Result};

/// Excel's own limits.
const ROWS: usize = 1_048_576;
const COLUMNS: usize = 16_384;
const CELL_CHARACTERS: usize = 32_767;
const NUMBER_DIGITS: usize = 15;

pub(super) struct Book {
    workbook: Workbook,
    next_row: u32,
    /// This is false for a file with semicolons, in which 1.234 may mean 1234.
    has_decimal_points: bool,
}

impl Book {
    /// Refuses a table that Excel cannot hold, before any work is spent on it.
    pub fn new(table: &Table, plan: &Plan) -> Result<Self> {
        let refuse = |cause: String| {
            let message = format!("An .xlsx file cannot hold {cause}. Write CSV instead.");
            Err(Error::new(ErrorCode::InputTooLarge, message))
        };
        if table.row_count + 2 * table.top.rows.max(1) > ROWS + 1 {
            return refuse(format!("more than {ROWS} rows"));
        }
        if table.header.len() + plan.columns.len() > COLUMNS {
            return refuse(format!("more than {COLUMNS} columns"));
        }
        let is_long = |cell: &String| cell.encode_utf16().count() > CELL_CHARACTERS;
        if let Some(row) = table.rows().find(|row| row.cells.iter().any(is_long)) {
            return refuse(format!(
                "over {CELL_CHARACTERS} characters in a cell, as on line {}",
                row.line
            ));
        }

        let mut workbook = Workbook::new();
        #[cfg(not(target_arch = "wasm32"))]
        let sheet = {
            // The rows wait in a temporary file, and the library panics if it can make none.
            tempfile::tempfile().map_err(|error| {
                Error::new(ErrorCode::Io, format!("No temporary file can be made: {error}"))
            })?;
            workbook.add_worksheet_with_constant_memory()
        };
        #[cfg(target_arch = "wasm32")]
        let sheet = workbook.add_worksheet();
        if let Some(name) = &table.reading.sheet {
            // Other programs allow names that Excel does not. Such a sheet keeps the default one.
            let _ = sheet.set_name(name);
        }
        Ok(Self {
            workbook,
            next_row: 0,
            has_decimal_points: table.layout != Layout::Delimited(b';'),
        })
    }

    pub fn add_row(&mut self, cells: &[Cell]) -> io::Result<()> {
        catch_write_failure(|| self.write_cells(cells))
    }

    pub fn save(&mut self) -> io::Result<Vec<u8>> {
        catch_write_failure(|| self.workbook.save_to_buffer())
    }

    fn write_cells(&mut self, cells: &[Cell]) -> std::result::Result<(), XlsxError> {
        let (sheet, row) = (self.workbook.worksheet_from_index(0)?, self.next_row);
        self.next_row += 1;
        for (column, (text, kind)) in (0..).zip(cells).filter(|(_, (text, _))| !text.is_empty()) {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
            // A cell becomes a number only if it would read back unchanged, unlike 007 or a card
            // number.
            let is_exact = |number: f64| {
                number.to_string() == *text
                    && text.bytes().filter(u8::is_ascii_digit).count() <= NUMBER_DIGITS
                    && (self.has_decimal_points || !text.contains('.'))
            };
            let date = || ExcelDateTime::parse_from_str(text).ok();
            match (kind, number) {
                (Some(Kind::Number), Some(number)) => sheet.write_number(row, column, number),
                (None, Some(number)) if is_exact(number) => sheet.write_number(row, column, number),
                (Some(Kind::Bool), _) => sheet.write_boolean(row, column, text == "TRUE"),
                (Some(Kind::DateOrTime), _) if let Some(date) = date() => {
                    let pattern = match (text.contains('-'), text.contains(':')) {
                        (true, true) => "yyyy-mm-dd hh:mm:ss",
                        (true, false) => "yyyy-mm-dd",
                        (false, _) => "[hh]:mm:ss",
                    };
                    // A date in too narrow a column shows as ####.
                    sheet.set_column_width(column, 19)?;
                    let format = Format::new().set_num_format(pattern);
                    sheet.write_datetime_with_format(row, column, date, &format)
                }
                _ => sheet.write_string(row, column, text),
            }?;
        }
        Ok(())
    }
}

/// In the browser the rows wait in memory, so no write can fail.
#[cfg(target_arch = "wasm32")]
fn catch_write_failure<T>(
    work: impl FnOnce() -> std::result::Result<T, XlsxError>,
) -> io::Result<T> {
    work().map_err(io::Error::other)
}

/// The library panics when it cannot write to its temporary file, as on a full disk. This makes that
/// an error, and keeps the panic's message off the terminal.
#[cfg(not(target_arch = "wasm32"))]
fn catch_write_failure<T>(
    work: impl FnOnce() -> std::result::Result<T, XlsxError>,
) -> io::Result<T> {
    use std::panic::{self, AssertUnwindSafe};

    thread_local!(static IS_CATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    static QUIET_HOOK: std::sync::Once = std::sync::Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                usual(info);
            }
        }));
    });
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    let outcome = outcome.map_err(|_| {
        io::Error::other(format!(
            "The workbook's rows could not be stored in {}: {}. Make room there, set TMPDIR to another folder, or write CSV.",
            std::env::temp_dir().display(),
            io::Error::last_os_error()
        ))
    })?;
    outcome.map_err(io::Error::other)
}
