//! The bindings of `src/table`.

use std::collections::BTreeSet;

use emochat_core::{Error, ErrorCode};
use emochat_table::{
    Earlier, Grouping, Hints, NOT_READ, Plan, Reading, Table, Tally, Writer, aspect_columns,
    delimited_line,
};
use emochat_wasm_boundary::{Result, bulk_from_js, from_js, to_js};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

/// What the visitor chose in place of the reader's own findings.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Choices {
    sheet: Option<String>,
    /// 0 for no header.
    header_line: Option<usize>,
    encoding: Option<String>,
}

/// The columns that a download gains.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Added {
    /// The column of texts that the results are about.
    column: usize,
    /// Whether they take the place of the results that the file came with.
    replaces: bool,
    /// A name for each column of labels that others have replaced.
    kept: Vec<String>,
    aspects: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RowResult {
    label: Option<String>,
    confidence: Option<f64>,
    source: Option<String>,
    note: Option<String>,
    kept: Vec<String>,
    aspects: Vec<Option<String>>,
}

impl RowResult {
    fn cells(self) -> impl Iterator<Item = Value> {
        let predicted = self.label.as_ref().filter(|_| self.source.as_deref() != Some("checked"));
        let own = [
            json!(self.label),
            json!(self.confidence),
            json!(self.source),
            json!(self.note),
            json!(predicted),
        ];
        let aspects =
            self.aspects.into_iter().map(|label| label.unwrap_or_else(|| NOT_READ.into()));
        self.kept.into_iter().map(Value::from).chain(own).chain(aspects.map(Value::from))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Contents<'a> {
    header: &'a [String],
    rows: Vec<Vec<String>>,
    problems: Vec<Option<String>>,
    text_column: Option<usize>,
    label_column: Option<usize>,
    reading: &'a Reading,
    /// The line and the start of each row that could be the header.
    first_rows: Vec<(usize, String)>,
    earlier: Option<Earlier>,
    groupings: Vec<Grouping>,
    formula_cells: usize,
    extension: &'static str,
}

fn open(bytes: Vec<u8>, file_name: &str, choices: JsValue) -> Result<Table> {
    let Choices { sheet, header_line, encoding } = from_js(&choices, "choices")?;
    let no_header = header_line == Some(0);
    let hints = Hints { sheet, header_line, no_header, encoding, ..Hints::default() };
    Ok(Table::read(bytes, file_name, &hints)?)
}

/// A file's rows, and what was decided about it.
#[wasm_bindgen(js_name = readTable)]
pub fn read_table(bytes: Vec<u8>, file_name: &str, choices: JsValue) -> Result<JsValue> {
    let table = open(bytes, file_name, choices)?;
    let (rows, problems) = table.rows().map(|row| (row.cells, row.problem)).unzip();
    let start = |cells: &[String]| cells.join(" · ").chars().take(60).collect();
    let earlier = table.earlier();
    Ok(to_js(&Contents {
        header: &table.header,
        rows,
        problems,
        text_column: earlier
            .as_ref()
            .map_or_else(|| table.text_column(None).ok(), |earlier| earlier.column),
        label_column: table.label_column(None).ok(),
        reading: &table.reading,
        first_rows: table.first_rows().map(|row| (row.line, start(&row.cells))).collect(),
        earlier,
        groupings: table.groupings(),
        formula_cells: table.formula_cells(),
        extension: table.layout.extension(),
    }))
}

/// The file with its results for each row, in the layout for the name `out`.
#[wasm_bindgen(js_name = writeTable)]
pub fn write_table(
    bytes: Vec<u8>,
    file_name: &str,
    choices: JsValue,
    added: JsValue,
    results: Vec<JsValue>,
    out: &str,
) -> Result<Vec<u8>> {
    let table = open(bytes, file_name, choices)?;
    let Added { column, replaces, kept, aspects } = from_js(&added, "added")?;
    let results: Vec<RowResult> = bulk_from_js(&results, "results")?;
    let mut names = aspect_columns(&[&kept[..], &aspects[..]].concat());
    names.splice(kept.len()..kept.len(), table.result_columns(column));
    let columns: Vec<&str> = names.iter().map(String::as_str).collect();
    let labels = results.iter().flat_map(|result| result.label.iter().chain(&result.kept));
    let labels = Vec::from_iter(labels.collect::<BTreeSet<_>>().into_iter().cloned());
    let plan = Plan {
        layout: table.layout.for_file(out, file_name),
        columns: &columns,
        replaces: table.earlier_results().filter(|_| replaces),
        labels: &labels,
        is_file: true,
        byte_order_mark: true,
    };
    let results =
        results.into_iter().map(|result| names.iter().cloned().zip(result.cells()).collect());
    let mut written = Vec::new();
    let mut writer = Writer::new(&table, plan, &mut written)?;
    let rows = table.rows().zip(results).try_for_each(|(row, result)| writer.write(&row, result));
    rows.and_then(|()| writer.finish())
        .map_err(|cause| Error::new(ErrorCode::Io, cause.to_string()))?;
    Ok(written)
}

/// Rows of strings as CSV.
#[wasm_bindgen(js_name = writeCsv)]
pub fn write_csv(rows: Vec<JsValue>) -> Result<String> {
    let rows: Vec<Vec<String>> = bulk_from_js(&rows, "rows")?;
    Ok(rows.iter().map(|row| delimited_line(row, b',')).collect())
}

/// How the rows divide among `labels` labels. `given` has each row's index among them, or -1.
#[wasm_bindgen]
pub fn tally(labels: i32, given: &[i32]) -> JsValue {
    to_js(&Tally::of(&Vec::from_iter(0..labels), given.iter().copied().map(Some)))
}

/// The same for each group of a grouping, which comes as JSON.
#[wasm_bindgen(js_name = tallyGroups)]
pub fn tally_groups(labels: i32, given: &[i32], grouping: &str) -> Result<JsValue> {
    let grouping: Grouping = serde_json::from_str(grouping)
        .map_err(|cause| Error::new(ErrorCode::InvalidOption, cause.to_string()))?;
    Ok(to_js(&grouping.tallies(&Vec::from_iter(0..labels), given.iter().copied().map(Some))))
}

/// Whole percentages that add up to 100.
#[wasm_bindgen]
pub fn percentages(counts: &[usize]) -> Vec<u32> {
    emochat_table::percentages(counts)
}

/// Aspects that these texts are likely to speak of.
#[wasm_bindgen(js_name = suggestAspects)]
pub fn suggest_aspects(texts: Vec<String>) -> JsValue {
    to_js(&emochat_table::suggest_aspects(texts))
}
