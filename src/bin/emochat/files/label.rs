//! `emo --file`: every row goes back out, with its label or the reason for having none.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use emochat::table::{Format, Row, SheetWriter, Table};
use emochat::{CallOptions, Emotion};
use serde_json::{Map, Value, json};

use super::batch::{label_each, possible_labels};
use super::texts::Texts;
use crate::disk::NewFile;
use crate::failure::Result;
use crate::flags::EngineFlags;
use crate::output::{caveat, escape_controls, note, printable};

type WriteRow<'a> = Box<dyn FnMut(&Row, &Result<Emotion>) -> io::Result<()> + 'a>;

pub fn label(
    texts: &Texts,
    out: Option<&Path>,
    json: bool,
    flags: &EngineFlags,
    options: &CallOptions,
) -> Result<()> {
    let table = &texts.table;
    let file = out.map(NewFile::create).transpose()?;
    let mut engine = flags.open()?;
    let labels = possible_labels(&mut engine, options)?;

    let sink: Box<dyn Write> = match &file {
        Some(file) => Box::new(file.writer()),
        None => Box::new(io::stdout()),
    };
    let on_terminal = file.is_none() && io::stdout().is_terminal();
    let asked_for =
        json.then_some(Format::Json).or_else(|| Format::of_file(&out?.to_string_lossy()));
    let mut write = match (asked_for.unwrap_or(table.format), table.format) {
        (Format::Json, _) => json_writer(table, sink),
        // Where Excel saves CSV with semicolons, it expects them back.
        (Format::Delimited(b','), Format::Delimited(b';')) => {
            sheet_writer(table, &labels, b';', on_terminal, sink)?
        }
        (Format::Delimited(separator), _) => {
            sheet_writer(table, &labels, separator, on_terminal, sink)?
        }
        (Format::Lines, _) => sheet_writer(table, &labels, b'\t', on_terminal, sink)?,
    };

    let mut unlabelled = Vec::new();
    label_each(
        &mut engine,
        options,
        table.rows.iter().map(|row| texts.text(row)),
        |index, result| {
            if result.is_err() {
                unlabelled.push(table.rows[index].line);
            }
            Ok(write(&table.rows[index], &result)?)
        },
    )?;
    drop(write);
    file.map(NewFile::finish).transpose()?;
    if let Some(first) = unlabelled.first() {
        let (count, all) = (unlabelled.len(), table.rows.len());
        note(format_args!(
            "note: {count} of {all} rows have no label and say why; the first is from line {first}"
        ));
    }
    Ok(())
}

fn sheet_writer<'a>(
    table: &Table,
    labels: &[String],
    separator: u8,
    on_terminal: bool,
    mut sink: Box<dyn Write + 'a>,
) -> Result<WriteRow<'a>> {
    if table.byte_order_mark && !on_terminal {
        sink.write_all("\u{feff}".as_bytes())?;
    }
    let cells = table.rows.iter().flat_map(|row| &row.cells).chain(&table.header).chain(labels);
    let mut writer = SheetWriter::new(sink, separator, cells);
    let mut write = move |cells: &[String], added: [String; 3]| {
        if on_terminal {
            writer.write_row(
                &cells.iter().chain(&added).map(|cell| printable(cell)).collect::<Vec<_>>(),
            )
        } else {
            writer.write_row(cells.iter().chain(&added))
        }
    };
    write(
        &table.header,
        ["label", "confidence", "note"].map(|name| unused_name(name, &table.header)),
    )?;
    // Semicolons mean a spreadsheet that writes its decimals with a comma.
    let decimal_mark = if separator == b';' { "," } else { "." };
    Ok(Box::new(move |row, result| {
        let added = match result {
            Ok(emotion) => [
                emotion.label.clone(),
                format!("{:.3}", emotion.confidence).replace('.', decimal_mark),
                caveat(emotion).unwrap_or_default().to_owned(),
            ],
            Err(failure) => {
                [String::new(), String::new(), failure.message.replace(char::is_control, " ")]
            }
        };
        write(&row.cells, added)
    }))
}

fn json_writer<'a>(table: &Table, mut sink: Box<dyn Write + 'a>) -> WriteRow<'a> {
    // Keys must differ, though a sheet's column names need not.
    let mut seen = HashSet::new();
    let key = |(column, name): (usize, &String)| {
        if seen.insert(name.clone()) {
            name.clone()
        } else {
            format!("{name} (column {})", column + 1)
        }
    };
    let keys: Vec<String> = table.header.iter().enumerate().map(key).collect();
    let is_json = table.format == Format::Json;
    Box::new(move |row, result| {
        let own = row.json.clone().unwrap_or_else(|| match row.problem {
            Some(_) if is_json => json!({ "unreadable": row.cells[0] }).to_string(),
            _ => Value::from_iter(keys.iter().cloned().zip(row.cells.iter().cloned())).to_string(),
        });
        let Value::Object(mut added) =
            result.as_ref().map_or_else(|error| json!({ "error": error }), |ok| json!(ok))
        else {
            unreachable!("both are objects");
        };
        // A row's time in the window says nothing about the row, and would make each run's file differ.
        added.shift_remove("latency_ms");
        let added: Map<_, _> =
            added.into_iter().map(|(key, value)| (unused_name(&key, &keys), value)).collect();
        let own = own[..own.len() - 1].trim_end();
        let comma = if own == "{" { "" } else { "," };
        let line = format!("{own}{comma}{}\n", &Value::Object(added).to_string()[1..]);
        sink.write_all(escape_controls(&line).as_bytes())
    })
}

/// `label`, or `emo_label` where the file has a `label` of its own.
fn unused_name(name: &str, header: &[String]) -> String {
    let mut name = name.to_owned();
    while header.iter().any(|taken| taken.eq_ignore_ascii_case(&name)) {
        name.insert_str(0, "emo_");
    }
    name
}
