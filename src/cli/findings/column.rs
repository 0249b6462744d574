//! A file's texts as one list, for tasks that read them all at once.

use emochat_core::limits::{BATCH_TEXTS, TEXT_BYTES, check};
use emochat_engine::{CallOptions, Engine, Event, Output, Task, Theme};

use crate::failure::{InFile, Result};
use crate::files::Texts;
use crate::output::{note, progress_bar};

/// One text for each row, which is blank where the row has none that can be read.
pub fn read_column(texts: &Texts) -> Result<Vec<String>> {
    check(texts.table.row_count, BATCH_TEXTS, "rows").in_file(&texts.path)?;
    texts.describe(None);
    let (mut column, mut unread) = (Vec::new(), Vec::new());
    for row in texts.table.rows() {
        let text = texts.text(&row).ok().filter(|text| text.len() <= TEXT_BYTES);
        unread.extend(text.is_none().then_some(row.line));
        column.push(text.unwrap_or_default().to_owned());
    }
    if let [first, ..] = unread[..] {
        let count = unread.len();
        note(format_args!(
            "note: left out {count} row(s) that are malformed or too long; the first is from line {first}"
        ));
    }
    Ok(column)
}

/// Runs a task on many texts, under a bar with this title.
pub fn run_with_bar(
    engine: &mut Engine,
    title: &str,
    task: Task,
    options: CallOptions,
) -> Result<Output> {
    let bar = progress_bar(title, "{percent}%", 1);
    Ok(engine.run(task, options, |event| {
        if let &Event::Progress { done, total, .. } = event {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    })?)
}

pub fn find_themes(
    engine: &mut Engine,
    texts: Vec<String>,
    limit: Option<usize>,
) -> Result<Vec<Theme>> {
    let mut options = CallOptions::default();
    options.limit = limit;
    match run_with_bar(engine, "Finding themes", Task::Themes(texts), options)? {
        Output::Themes(themes) => Ok(themes),
        _ => unreachable!("each task has its own output"),
    }
}
