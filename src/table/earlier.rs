//! The columns that the app adds to a file. They are read back, so that the user can go on working.

use std::ops::Range;

use serde::Serialize;

use super::read::Table;
use super::row::Row;

/// The columns that the app adds, in their order. A column for each aspect follows them.
/// `predicted` repeats the model's label, which shows whether `label` was edited in a spreadsheet.
pub const RESULT_COLUMNS: [&str; 5] = ["label", "confidence", "source", "note", "predicted"];
/// An aspect's cell in a row that a stopped run did not reach.
pub const NOT_READ: &str = "not read yet";

/// Downloads of version 0.1.0 end before this column.
const PREDICTED: usize = 4;
const MODEL_SOURCES: [&str; 3] = ["model", "learned", "fallback"];
const SENTIMENTS: [&str; 6] = ["positive", "neutral", "negative", "正面", "中性", "负面"];

/// The results in a file that the app wrote.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Earlier {
    /// The column of texts that they are about, if the file shows it.
    pub column: Option<usize>,
    /// Whether a label that was edited in a spreadsheet can be told from the model's.
    pub shows_edits: bool,
    /// Each row's label.
    pub labels: Vec<Option<EarlierLabel>>,
    /// Each aspect's name, and its label in each row: empty if the text does not speak of it, and
    /// `None` if the row was not read.
    pub aspects: Vec<(String, Vec<Option<String>>)>,
}

/// The result that the app wrote beside a row.
#[derive(Debug, PartialEq, Serialize)]
pub struct EarlierLabel {
    /// The label, as it was shown.
    pub label: String,
    /// A row that the user has checked has no confidence.
    pub confidence: Option<f64>,
    /// Who gave the label.
    pub source: String,
}

/// A column's name for each aspect: its own, unless that is the name of another result.
pub fn aspect_columns(aspects: &[String]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for aspect in aspects {
        let mut name = aspect.clone();
        let taken = || RESULT_COLUMNS.into_iter().chain(names.iter().map(String::as_str));
        while taken().any(|taken| taken.eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "emo_");
        }
        names.push(name);
    }
    names
}

/// Where the app's own columns start in a header, and whether `predicted` is among them.
pub(super) fn find_result_columns(header: &[String]) -> Option<(usize, bool)> {
    let first = header.windows(PREDICTED).rposition(|names| {
        names.iter().zip(RESULT_COLUMNS).all(|(name, known)| bare(name).eq_ignore_ascii_case(known))
    })?;
    let fifth = header.get(first + PREDICTED).and_then(|name| bare(name).split(" (").next());
    Some((first, fifth == Some(RESULT_COLUMNS[PREDICTED])))
}

fn bare(name: &str) -> &str {
    name.trim_start_matches("emo_")
}

impl Table {
    /// The columns that the app added, if this file came from it.
    pub fn earlier_results(&self) -> Option<Range<usize>> {
        let (first, has_predicted) = find_result_columns(&self.header)?;
        if !has_predicted {
            // Four such common names may be the user's own, so the sources must be the app's too.
            let is_known =
                |source: &str| ["", "checked"].contains(&source) || MODEL_SOURCES.contains(&source);
            let known = self.rows().filter(|row| is_known(row.cells[first + 2].trim())).count();
            return (2 * known > self.row_count).then_some(first..first + PREDICTED);
        }
        // The aspects end where a column holds anything else, such as the user's own remarks.
        let start = first + RESULT_COLUMNS.len();
        let is_result = |cell: &&String| {
            let cell = cell.trim().to_lowercase();
            ["", NOT_READ].contains(&cell.as_str()) || SENTIMENTS.contains(&cell.as_str())
        };
        let named = self.header[start..].iter().take_while(|name| !name.is_empty()).count();
        let aspects =
            self.rows().map(|row| row.cells[start..].iter().take_while(is_result).count());
        Some(first..start + aspects.fold(named, usize::min))
    }

    /// The results that the app wrote, with what the user has changed since.
    pub fn earlier(&self) -> Option<Earlier> {
        let columns = self.earlier_results()?;
        let shows_edits = columns.len() > PREDICTED;
        let aspect_columns = (columns.start + RESULT_COLUMNS.len()).min(columns.end)..columns.end;
        let names = self.header[aspect_columns.clone()].iter();
        let mut aspects: Vec<_> = names.map(|name| (bare(name).to_owned(), Vec::new())).collect();
        let mut labels = Vec::new();
        for row in self.rows() {
            labels.push(EarlierLabel::of(&row, columns.start, shows_edits));
            for ((_, cells), cell) in aspects.iter_mut().zip(&row.cells[aspect_columns.clone()]) {
                cells.push(Some(cell.trim().to_lowercase()).filter(|cell| cell != NOT_READ));
            }
        }
        let named = shows_edits.then(|| &self.header[columns.start + PREDICTED]);
        let named = named.and_then(|name| name.split_once(" (")?.1.strip_suffix(')'));
        let column = named.and_then(|name| self.text_column(Some(name)).ok());
        let column = column.or_else(|| self.text_column(None).ok());
        Some(Earlier { column, shows_edits, labels, aspects })
    }

    /// [`RESULT_COLUMNS`] for the texts in `column`. If a reader would not pick that one by itself,
    /// `predicted` names it.
    pub fn result_columns(&self, column: usize) -> Vec<String> {
        let mut names = RESULT_COLUMNS.map(String::from);
        if let Some(name) =
            self.header.get(column).filter(|_| self.text_column(None).ok() != Some(column))
        {
            let is_unique = self.text_column(Some(name)).ok() == Some(column);
            let name = if is_unique { name.clone() } else { (column + 1).to_string() };
            names[PREDICTED] += &format!(" ({name})");
        }
        names.into()
    }
}

impl EarlierLabel {
    fn of(row: &Row, first: usize, shows_edits: bool) -> Option<Self> {
        let cell = |offset: usize| row.cells[first + offset].trim();
        let (label, source) = (cell(0), cell(2));
        let is_edited = shows_edits && cell(PREDICTED).to_lowercase() != label.to_lowercase();
        let is_models = MODEL_SOURCES.contains(&source) && !is_edited;
        let confidence = cell(1).replace(',', ".").parse().ok();
        (!label.is_empty()).then(|| Self {
            label: label.to_owned(),
            confidence: confidence.filter(|share| is_models && (0.0..=1.0).contains(share)),
            source: if is_models { source } else { "checked" }.to_owned(),
        })
    }
}
