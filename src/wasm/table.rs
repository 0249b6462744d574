//! The file readers, for the demo's file tab.

use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::table::{Hints, SheetWriter, Table};

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "export interface Table {
  header: string[];
  rows: string[][];
  /** By row: why its cells cannot be trusted to lie in their columns. */
  problems: (string | undefined)[];
  textColumn?: number;
  labelColumn?: number;
}";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Contents {
    text_column: Option<usize>,
    label_column: Option<usize>,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    problems: Vec<Option<String>>,
}

#[wasm_bindgen(js_name = readTable, unchecked_return_type = "Table")]
pub fn read_table(bytes: &[u8], file_name: &str) -> Result<JsValue, JsValue> {
    let table = Table::read(bytes, file_name, &Hints::default())?;
    let (text_column, label_column) = (table.text_column(None).ok(), table.label_column(None).ok());
    let (rows, problems) = table.rows.into_iter().map(|row| (row.cells, row.problem)).unzip();
    let contents = &Contents { text_column, label_column, header: table.header, rows, problems };
    Ok(serde_wasm_bindgen::to_value(contents)?)
}

#[wasm_bindgen(js_name = writeCsv)]
pub fn write_csv(
    header: Vec<String>,
    #[wasm_bindgen(unchecked_param_type = "string[][]")] rows: JsValue,
) -> Result<String, JsError> {
    let rows: Vec<Vec<String>> = serde_wasm_bindgen::from_value(rows)?;
    let mut bytes = Vec::new();
    let mut writer = SheetWriter::new(&mut bytes, b',', rows.iter().flatten());
    std::iter::once(&header).chain(&rows).try_for_each(|row| writer.write_row(row))?;
    drop(writer);
    Ok(String::from_utf8(bytes)?)
}
