//! Commands that work through a file: `emo --file`, `eval` and `learn`.

mod eval;
mod label;
mod labelled;
mod learn;
mod scores;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use clap::Args;
use emochat::table::{Format, Hints, Row, Table};
use emochat::{CallOptions, Emotion, Engine, ErrorCode, Event, Output, Task};

use crate::disk;
use crate::failure::{Failure, InFile, Result};
use crate::flags::choice;
use crate::output::{note, progress_bar};

pub use eval::{EvalArgs, eval};
pub use label::label;
pub use labelled::read_examples;
pub use learn::{LearnArgs, learn};

const FORMATS: &[(&str, Format)] = &[
    ("lines", Format::Lines),
    ("csv", Format::Delimited(b',')),
    ("tsv", Format::Delimited(b'\t')),
    ("jsonl", Format::Json),
];

#[derive(Args, Default)]
#[command(next_help_heading = "Files")]
pub struct TableFlags {
    /// The column of texts, by name or number [default: one named like text, review or comment]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The file's format [default: by its extension and content]
    #[arg(long, value_parser = choice(FORMATS), ignore_case = true)]
    format: Option<Format>,
    /// The first row is data; the columns are named 1, 2, 3
    #[arg(long)]
    no_header: bool,
    /// The file is not the command's main one, so no flag can describe it.
    #[arg(skip)]
    out_of_reach: bool,
}

/// A table, and where its texts are.
pub struct Texts {
    path: PathBuf,
    table: Table,
    column: usize,
}

impl TableFlags {
    pub fn read(&self, path: &Path) -> Result<Texts> {
        let hints = Hints {
            format: self.format,
            no_header: self.no_header,
            text_column: self.column.clone(),
        };
        let table =
            Table::read(&disk::read(path)?, &path.to_string_lossy(), &hints).in_file(path)?;
        let column = table.text_column(self.column.as_deref()).in_file(path).map_err(|failure| {
            self.advise(failure, if table.format == Format::Json {
                "Choose one with --column."
            } else {
                "Choose one with --column. Add --no-header if that row is data, or --format lines if each line is one text."
            })
        })?;
        if table.title_rows > 0 {
            note(format_args!(
                "note: left out {} row(s) above the header of {}",
                table.title_rows,
                path.display()
            ));
        }
        Ok(Texts { path: path.to_owned(), table, column })
    }

    fn advise(&self, failure: Failure, on_flags: &str) -> Failure {
        failure.advise(if self.out_of_reach {
            "Name one column text and one label."
        } else {
            on_flags
        })
    }
}

impl Texts {
    fn text<'a>(&self, row: &'a Row) -> Result<&'a str> {
        match &row.problem {
            Some(problem) => Err(Failure::new("invalid_file", problem)),
            None => Ok(row.cells[self.column].trim()),
        }
    }
}

/// Rows in the engine at once: enough to fill its passes, few enough for results to flow.
const WINDOW: usize = 32;

/// Labels every text and hands on the results in order. Each is a request of its own, so that one
/// text's failure is its own; the engine still runs them in shared passes.
fn label_each<'a>(
    engine: &mut Engine,
    options: &CallOptions,
    texts: impl ExactSizeIterator<Item = Result<&'a str>>,
    mut on_result: impl FnMut(usize, Result<Emotion>) -> Result<()>,
) -> Result<()> {
    let bar = progress_bar("Labelling", "{pos}/{len} rows", texts.len() as u64);
    let mut texts = texts.peekable();
    // Oldest first: a request's id, or the failure that kept its text out of the engine.
    let mut waiting = VecDeque::<Result<u32>>::new();
    let mut finished = HashMap::new();
    let mut next = 0;
    while texts.peek().is_some() || !waiting.is_empty() {
        while let Some(text) = texts.peek().filter(|_| waiting.len() < WINDOW) {
            waiting.push_back(match text {
                Err(failure) => Err(failure.clone()),
                Ok(text) => match engine.submit(Task::Emo((*text).to_owned()), options.clone()) {
                    Err(error) if error.code() == ErrorCode::QueueFull && !waiting.is_empty() => {
                        break;
                    }
                    submitted => submitted.map_err(Failure::from),
                },
            });
            texts.next();
        }
        for event in engine.step() {
            match event {
                Event::Done { id, output: Output::Emo(emotion) } => {
                    finished.insert(id, Ok(emotion))
                }
                Event::Failed { id, error } => finished.insert(id, Err(error.into())),
                _ => None,
            };
        }
        while let Some(result) = waiting.front().and_then(|oldest| match oldest {
            Ok(id) => finished.remove(id),
            Err(failure) => Some(Err(failure.clone())),
        }) {
            waiting.pop_front();
            bar.inc(1);
            bar.suspend(|| on_result(next, result))?;
            next += 1;
        }
    }
    Ok(())
}

/// The labels that these options give. Asking once also finds a bad option before any row is blamed.
pub fn possible_labels(engine: &mut Engine, options: &CallOptions) -> Result<Vec<String>> {
    let Output::Emo(emotion) = engine.run(Task::Emo("ok".to_owned()), options.clone(), |_| {})?
    else {
        unreachable!("an emo task gives an emotion");
    };
    Ok(emotion.scores.into_iter().map(|(label, _)| label).collect())
}
