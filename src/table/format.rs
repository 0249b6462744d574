//! The kinds of file that are read and written.

/// How a text file lays out its rows. A workbook is known by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One text on each line.
    Lines,
    /// CSV or TSV. This separator is the expected one, but the file may turn out to have another.
    Delimited(u8),
    /// JSON Lines or one JSON document.
    Json,
}

impl Format {
    /// The format that a file's extension promises, if it promises one.
    pub fn of_file(name: &str) -> Option<Self> {
        match Layout::of_file(name)? {
            Layout::Delimited(separator) => Some(Self::Delimited(separator)),
            Layout::JsonLines | Layout::JsonDocument => Some(Self::Json),
            Layout::Workbook => None,
        }
    }
}

/// The shape in which rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// CSV or TSV with this separator.
    Delimited(u8),
    /// An .xlsx file of one sheet.
    Workbook,
    /// One object on each line.
    JsonLines,
    /// One array of objects, inside whatever held it in the input.
    JsonDocument,
}

impl Layout {
    /// The layout that a file's extension asks for, if it asks for one.
    pub fn of_file(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Delimited(b',')),
            "tsv" | "tab" => Some(Self::Delimited(b'\t')),
            "xlsx" => Some(Self::Workbook),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "json" => Some(Self::JsonDocument),
            _ => None,
        }
    }

    /// Chooses the layout for the file `out`, given that the table was read in this layout from the
    /// file `input`.
    pub fn for_file(self, out: &str, input: &str) -> Self {
        match (Self::of_file(out), self) {
            (None, _) => self,
            // With the same extension, keep the layout: a .csv file may hold tabs, and a .json file
            // JSON Lines.
            (asked, _)
                if asked == Self::of_file(input)
                    && asked != Some(Self::Workbook)
                    && self != Self::Workbook =>
            {
                self
            }
            // Where Excel saves CSV with semicolons, it expects them back.
            (Some(Self::Delimited(b',')), Self::Delimited(b';' | b'|')) => self,
            (Some(asked), _) => asked,
        }
    }

    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Delimited(b'\t') => "tsv",
            Self::Delimited(_) => "csv",
            Self::Workbook => "xlsx",
            Self::JsonLines => "jsonl",
            Self::JsonDocument => "json",
        }
    }
}

/// What the user says about a file, which overrides what would be detected.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Overrides the extension.
    pub format: Option<Format>,
    /// The first row is data, and the columns are named 1, 2, 3.
    pub no_header: bool,
    /// The line on which the header starts.
    pub header_line: Option<usize>,
    /// The text column's name, which also marks the header row, or its number.
    pub text_column: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The encoding of a text file, by any name that a web page could give it.
    pub encoding: Option<String>,
}

impl Hints {
    pub(super) fn column_name(&self) -> Option<&str> {
        self.text_column.as_deref().filter(|_| self.column_number().is_none())
    }

    pub(super) fn column_number(&self) -> Option<usize> {
        self.text_column.as_ref()?.parse().ok()
    }
}
