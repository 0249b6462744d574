//! Rows that already have a label, however it was spelled.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::Args;
use emochat::Example;
use unicode_normalization::UnicodeNormalization;

use super::texts::TableFlags;
use crate::failure::{Failure, InFile, Result};
use crate::output::note;

#[derive(Args, Default)]
pub struct LabelledFlags {
    /// CSV, TSV or JSON Lines, with a text and a label in each row; - is standard input
    pub file: PathBuf,
    #[command(flatten)]
    table: TableFlags,
    /// The column of labels, by name or number [default: one named like label or sentiment]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Read labels of the file as others, such as 4=positive,5=positive; `3=` leaves those rows out
    #[arg(long, value_name = "FROM=TO", value_delimiter = ',', value_parser = renaming, allow_hyphen_values = true)]
    map: Vec<(String, String)>,
    /// Use a random sample of this many rows, the same one each time
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
}

fn renaming(flag: &str) -> std::result::Result<(String, String), &'static str> {
    let (from, to) = flag.rsplit_once('=').ok_or("write FROM=TO, such as 5=positive")?;
    Ok((label_key(from), to.trim().to_owned()))
}

pub struct Labelled {
    pub rows: Vec<LabelledRow>,
    /// Rows without a text or a label, or whose cells do not line up.
    pub skipped: usize,
}

pub struct LabelledRow {
    pub line: usize,
    pub example: Example,
}

impl LabelledFlags {
    pub fn read(&self) -> Result<Labelled> {
        let texts = self.table.read(&self.file)?;
        let column = texts.table.label_column(self.label_column.as_deref()).in_file(&texts.path);
        let column = column
            .map_err(|failure| self.table.advise(failure, "Choose one with --label-column."))?;
        if column == texts.column {
            let message =
                "One column cannot hold both texts and labels. Check --column and --label-column.";
            return Err(Failure::new("invalid_file", message).in_file(&self.file));
        }

        let (mut rows, mut skipped) = (Vec::new(), Vec::new());
        for row in &texts.table.rows {
            let (line, written) = (row.line, row.cells[column].trim());
            let key = label_key(written);
            let label =
                self.map.iter().find(|(from, _)| *from == key).map_or(written, |(_, to)| to);
            match texts.text(row) {
                Err(failure) => skipped.push(failure.message),
                Ok("") => skipped.push(format!("Line {line} has no text.")),
                Ok(_) if label.is_empty() => skipped.push(format!("Line {line} has no label.")),
                Ok(text) => rows.push(LabelledRow {
                    line,
                    example: Example { text: text.into(), label: label.into() },
                }),
            }
        }
        if let Some(first) = skipped.first() {
            if rows.is_empty() {
                let message = format!("No row has both a text and a label: {first}");
                return Err(Failure::new("invalid_file", message).in_file(&self.file));
            }
            note(format_args!(
                "note: left out {} row(s) of {}. The first: {first}",
                skipped.len(),
                self.file.display()
            ));
        }
        unify_spellings(&mut rows);
        if let Some(limit) = self.limit {
            rows = sample(rows, limit.get());
        }
        Ok(Labelled { rows, skipped: skipped.len() })
    }
}

/// The examples of `--examples`, with their labels spelled as in `labels` where they are among them.
pub fn read_examples(path: &Path, labels: &[String]) -> Result<Vec<Example>> {
    let table = TableFlags::out_of_reach();
    let rows = LabelledFlags { file: path.to_owned(), table, ..LabelledFlags::default() }.read()?;
    let respell = |LabelledRow { mut example, .. }| {
        if let Some(label) =
            labels.iter().find(|label| label_key(label) == label_key(&example.label))
        {
            example.label.clone_from(label);
        }
        example
    };
    Ok(rows.rows.into_iter().map(respell).collect())
}

/// What is left of a label without its letter case, width, final stop, or a spreadsheet's `.0`.
pub fn label_key(label: &str) -> String {
    let folded: String = label.nfkc().flat_map(char::to_lowercase).collect();
    let key = folded.trim().trim_end_matches(['.', '。']);
    key.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(key).to_owned()
}

/// Gives all spellings of a label its most frequent one, or of two as frequent, the plainer.
fn unify_spellings(rows: &mut [LabelledRow]) {
    let mut counts = HashMap::<String, HashMap<String, usize>>::new();
    for LabelledRow { example, .. } in &*rows {
        *counts
            .entry(label_key(&example.label))
            .or_default()
            .entry(example.label.clone())
            .or_default() += 1;
    }
    let usual = |(key, spellings): (String, HashMap<String, usize>)| {
        let rank = |(spelling, count): &(String, usize)| {
            (*count, *spelling == key, std::cmp::Reverse((spelling.len(), spelling.clone())))
        };
        let (spelling, _) = spellings.into_iter().max_by_key(rank)?;
        Some((key, spelling))
    };
    let usual: HashMap<_, _> = counts.into_iter().filter_map(usual).collect();
    for LabelledRow { example, .. } in rows {
        example.label = usual[&label_key(&example.label)].clone();
    }
}

/// Files are often sorted by label, so their first rows would be no fair sample.
fn sample(rows: Vec<LabelledRow>, count: usize) -> Vec<LabelledRow> {
    let mut numbered: Vec<_> = (0u64..).zip(rows).collect();
    numbered.sort_by_cached_key(|(index, _)| {
        <sha2::Sha256 as sha2::Digest>::digest(index.to_le_bytes())
    });
    numbered.truncate(count);
    numbered.sort_by_key(|&(index, _)| index);
    numbered.into_iter().map(|(_, row)| row).collect()
}
