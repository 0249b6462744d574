//! Many texts through the engine, with their results in order.

use std::collections::{HashMap, VecDeque};

use emochat_core::ErrorCode;
use emochat_engine::{CallOptions, Emotion, Engine, Event, Output, Task};

use crate::failure::{Failure, Result};
use crate::output::progress_bar;

/// This many rows are in the engine at once: enough to fill its passes, and few enough for results to
/// come steadily.
const WINDOW: usize = 32;

/// Runs a task on every text, and passes on the results in order. Each text is a separate request, so
/// that one failure does not affect the others. The engine still batches them.
pub fn run_each<Row>(
    engine: &mut Engine,
    options: &CallOptions,
    task: &dyn Fn(String) -> Task,
    rows: impl Iterator<Item = (Result<String>, Row)>,
    count: usize,
    mut on_result: impl FnMut(Row, Result<Output>) -> Result<()>,
) -> Result<()> {
    let bar = progress_bar("Labelling", "{pos}/{len} rows", count as u64);
    let mut rows = rows.peekable();
    // Each row's request id, or the failure that kept it out of the engine, oldest first.
    let mut waiting = VecDeque::<(Result<u32>, Row)>::new();
    let mut finished = HashMap::new();
    while rows.peek().is_some() || !waiting.is_empty() {
        while let Some((text, _)) = rows.peek().filter(|_| waiting.len() < WINDOW) {
            let request = match text {
                Err(failure) => Err(failure.clone()),
                Ok(text) => match engine.submit(task(text.clone()), options.clone()) {
                    Err(error) if error.code() == ErrorCode::QueueFull && !waiting.is_empty() => {
                        break;
                    }
                    submitted => submitted.map_err(Failure::from),
                },
            };
            waiting.extend(rows.next().map(|(_, row)| (request, row)));
        }
        for event in engine.step() {
            match event {
                Event::Done { id, output } => finished.insert(id, Ok(output)),
                Event::Failed { id, error } => finished.insert(id, Err(error.into())),
                _ => None,
            };
        }
        while let Some(result) = waiting.front().and_then(|(oldest, _)| match oldest {
            Ok(id) => finished.remove(id),
            Err(failure) => Some(Err(failure.clone())),
        }) {
            let (_, row) = waiting.pop_front().expect("it was just looked at");
            bar.inc(1);
            bar.suspend(|| on_result(row, result))?;
        }
    }
    Ok(())
}

/// Returns the labels that these options can give, by labelling a short text. That also finds a bad
/// option before any row is read.
pub fn possible_labels(engine: &mut Engine, options: &CallOptions) -> Result<Vec<String>> {
    let emotion = emotion_of(engine.run(Task::Emo("ok".to_owned()), options.clone(), |_| {})?);
    Ok(emotion.scores.into_iter().map(|(label, _)| label).collect())
}

/// The result of an emo task.
pub fn emotion_of(output: Output) -> Emotion {
    let Output::Emo(emotion) = output else { unreachable!("an emo task gives an emotion") };
    emotion
}
