//! Writes every row of a file back out, with its results or the reason for having none.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use emochat_engine::{CallOptions, Output, Task};
use emochat_table::{Layout, Plan, Writer};
use serde_json::{Map, Value, json};

use super::batch::run_each;
use super::out_file::OutFile;
use super::texts::Texts;
use crate::disk::is_same_file;
use crate::failure::{Failure, InFile, Result};
use crate::flags::EngineFlags;
use crate::output::{Filtered, escape_controls, note, printable};

/// What a command adds to each row.
pub struct Annotation<'a> {
    /// The columns that a sheet gains. One of them is `note`.
    pub columns: &'a [&'a str],
    /// Makes the task for a row's text.
    pub task: &'a dyn Fn(String) -> Task,
    /// Makes an object of the task's output: its cells by column, or with `true` its fields in JSON.
    pub results: &'a dyn Fn(Output, bool) -> Value,
}

pub fn annotate(
    texts: &Texts,
    out: Option<&Path>,
    json: bool,
    flags: &EngineFlags,
    options: &CallOptions,
    annotation: &Annotation,
) -> Result<()> {
    let table = &texts.table;
    let layout = choose_layout(texts, out, json);
    if let Some(out) =
        out.filter(|out| is_same_file(&texts.path, out) && !table.is_whole_in(layout))
    {
        let message = "The labelled rows would not hold all that this file does, such as its formatting, other sheets or comments. Give --out another name.";
        return Err(Failure::new("invalid_option", message).in_file(out));
    }
    let mut file = out.map(OutFile::check).transpose()?;
    let mut engine = flags.open()?;
    // A short text finds a bad option before any row is read.
    let labels = match engine.run((annotation.task)("ok".to_owned()), options.clone(), |_| {})? {
        Output::Emo(emotion) => emotion.scores.into_iter().map(|(label, _)| label).collect(),
        _ => Vec::new(),
    };

    let is_json = matches!(layout, Layout::JsonLines | Layout::JsonDocument);
    let on_terminal = out.is_none() && io::stdout().is_terminal();
    let sink: Box<dyn Write> = match &mut file {
        Some(file) => Box::new(file.stream()),
        None if is_json => Box::new(Filtered(|json| escape_controls(&json.replace('\r', "")))),
        None if on_terminal => Box::new(Filtered(printable)),
        None => Box::new(io::stdout()),
    };
    let plan = Plan {
        layout,
        columns: annotation.columns,
        replaces: None,
        labels: &labels,
        is_file: out.is_some(),
        byte_order_mark: table.byte_order_mark && !on_terminal,
    };
    let mut writer = Writer::new(table, plan, sink).in_file(&texts.path)?;
    texts.describe(None);
    note_changes(texts, layout, out.is_some());

    let destination = out.unwrap_or(Path::new("standard output"));
    let (mut unlabelled, mut first_unlabelled) = (0, None);
    let rows = table.rows().map(|row| (texts.text(&row).map(str::to_owned), row));
    run_each(&mut engine, options, annotation.task, rows, table.row_count, |row, result| {
        if result.is_err() {
            unlabelled += 1;
            first_unlabelled.get_or_insert(row.line);
        }
        writer.write(&row, results(annotation, result, is_json)).in_file(destination)
    })?;
    writer.finish().in_file(destination)?;
    file.map(OutFile::finish).transpose()?;
    if let Some(first) = first_unlabelled {
        let all = table.row_count;
        note(format_args!(
            "note: {unlabelled} of {all} rows have no label and say why; the first is from line {first}"
        ));
    }
    Ok(())
}

fn choose_layout(texts: &Texts, out: Option<&Path>, json: bool) -> Layout {
    let own = texts.table.layout;
    let asked = out.map(|out| own.for_file(&out.to_string_lossy(), &texts.path.to_string_lossy()));
    let is_named = out.is_some_and(|out| Layout::of_file(&out.to_string_lossy()).is_some());
    match asked.unwrap_or(own) {
        Layout::Workbook if is_named => Layout::Workbook,
        Layout::JsonDocument if is_named && own == Layout::JsonDocument => own,
        _ if json => Layout::JsonLines,
        Layout::Workbook => Layout::Delimited(b','),
        layout => layout,
    }
}

/// Tells the user how the output will differ from the input.
fn note_changes(texts: &Texts, layout: Layout, is_file: bool) {
    let table = &texts.table;
    let is_sheet = matches!(layout, Layout::Delimited(_) | Layout::Workbook);
    if table.reading.title_rows > 0 && !(is_file && is_sheet) {
        note(format_args!("note: left out {} row(s) above the header", table.reading.title_rows));
    }
    if table.reading.sheets.len() > 1 {
        note("note: the other sheets are left out; --column 'SHEET!NAME' reads one of them");
    }
    if matches!(layout, Layout::Delimited(_))
        && let count @ 1.. = table.formula_cells()
    {
        note(format_args!(
            "note: {count} cell(s) get a leading ' so that no spreadsheet runs them as a formula; --out NAME.xlsx keeps them as they are"
        ));
    }
}

fn results(annotation: &Annotation, result: Result<Output>, is_json: bool) -> Map<String, Value> {
    let Value::Object(mut results) = (match result {
        Ok(output) => (annotation.results)(output, is_json),
        Err(failure) if is_json => json!({ "error": failure }),
        Err(failure) => json!({ "note": failure.message.replace(char::is_control, " ") }),
    }) else {
        unreachable!("all are objects");
    };
    // Latency says nothing about the row, and would make each run's file differ.
    if is_json {
        results.shift_remove("latency_ms");
    }
    results
}
