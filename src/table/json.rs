//! JSON Lines, and one JSON array, as a table with a column for each key.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::rows::{Format, Row, Table, check_cells, invalid, lines};
use crate::Result;

pub(super) fn opens_objects(first_line: &str) -> bool {
    first_line == "["
        || first_line.strip_prefix('[').unwrap_or(first_line).replace(' ', "").starts_with("{\"")
}

pub(super) fn read(text: &str) -> Result<Table> {
    let mut builder = Builder::default();
    if text.trim_start().starts_with('[') {
        let values: Vec<Value> = serde_json::from_str(text).map_err(|error| {
            invalid(format!(
                "The JSON array is broken: {error}. Mend it, or write one object on each line."
            ))
        })?;
        for (item, value) in (1..).zip(values) {
            builder.add(item, &value.to_string(), Ok(value))?;
        }
    } else {
        for (line, source) in lines(text).filter(|(_, source)| !source.starts_with("//")) {
            let source = source.trim_end_matches(',');
            builder.add(line, source, serde_json::from_str(source))?;
        }
    }
    builder.finish()
}

#[derive(Default)]
struct Builder {
    header: Vec<String>,
    columns: HashMap<String, usize>,
    rows: Vec<Row>,
}

impl Builder {
    fn add(&mut self, line: usize, source: &str, parsed: serde_json::Result<Value>) -> Result<()> {
        let mut row = Row { line, ..Row::default() };
        let problem = match parsed {
            Ok(Value::Object(object)) => {
                (row.cells, row.json) = (self.cells(object), Some(source.to_owned()));
                None
            }
            Ok(text @ Value::String(_)) => {
                row.cells = self.cells(Map::from_iter([("text".to_owned(), text)]));
                None
            }
            Ok(_) => Some("is neither an object nor a string".to_owned()),
            Err(error) => {
                Some(format!("is not valid JSON ({})", error.to_string().replace("line 1 ", "")))
            }
        };
        if let Some(problem) = problem {
            row.cells = vec![source.to_owned()];
            row.problem = Some(format!("Line {line} {problem}. Write one object on each line."));
        }
        self.rows.push(row);
        check_cells(self.rows.len().saturating_mul(self.header.len().max(1)))
    }

    fn cells(&mut self, object: Map<String, Value>) -> Vec<String> {
        let mut cells = Vec::new();
        for (key, value) in object {
            let column = *self.columns.entry(key).or_insert_with_key(|key| {
                self.header.push(key.clone());
                self.header.len() - 1
            });
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                other => other.to_string(),
            };
        }
        cells
    }

    fn finish(self) -> Result<Table> {
        match self.rows.iter().find_map(|row| row.problem.as_ref()) {
            Some(problem) if self.header.is_empty() => Err(invalid(problem)),
            _ => Ok(Table::new(Format::Json, self.header, self.rows)),
        }
    }
}
