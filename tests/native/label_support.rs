//! Calls that label and learn, for the tests of both.

use emochat::{CallOptions, Emotion, Engine, Example, Learned, Output, Result, Task};

pub const EMO_MINI: &str = "models/emo-mini";
pub const GRANITE: &str = "models/granite-4.0-350m";
pub const TWO: [&str; 2] = ["positive", "negative"];
pub const THREE: [&str; 3] = ["positive", "neutral", "negative"];

pub fn names(labels: &[&str]) -> Option<Vec<String>> {
    Some(labels.iter().map(|&label| label.into()).collect())
}

pub fn examples(rows: &[(&str, &str)]) -> Vec<Example> {
    rows.iter().map(|&(text, label)| Example { text: text.into(), label: label.into() }).collect()
}

/// The rows of bench/sentiment/everyday.tsv, as text and label.
pub fn everyday() -> Vec<(&'static str, &'static str)> {
    rows_of(include_str!("../../bench/sentiment/everyday.tsv"))
}

/// The texts and labels of a table whose first column is the label.
pub fn rows_of(table: &str) -> Vec<(&str, &str)> {
    let lines = table.lines().skip(1);
    lines.map(|line| line.split_once('\t').map(|(label, text)| (text, label)).unwrap()).collect()
}

pub fn run(engine: &mut Engine, task: Task, set: impl FnOnce(&mut CallOptions)) -> Result<Output> {
    let mut options = CallOptions::default();
    set(&mut options);
    engine.run(task, options, |_| ())
}

pub fn label(
    engine: &mut Engine,
    text: &str,
    set: impl FnOnce(&mut CallOptions),
) -> Result<Emotion> {
    match run(engine, Task::Emo(text.into()), set)? {
        Output::Emo(emotion) => Ok(emotion),
        other => panic!("{other:?}"),
    }
}

pub fn label_among(engine: &mut Engine, text: &str, labels: &[&str]) -> String {
    label(engine, text, |options| options.labels = names(labels)).unwrap().label
}

pub fn classify(engine: &mut Engine, text: &str, classifier: &str) -> Result<Emotion> {
    label(engine, text, |options| options.classifier = Some(classifier.into()))
}

/// Labels the texts of `rows` in one batch.
pub fn label_rows(
    engine: &mut Engine,
    rows: &[(&str, &str)],
    set: impl FnOnce(&mut CallOptions),
) -> Vec<Emotion> {
    match run(engine, Task::EmoBatch(rows.iter().map(|&(text, _)| text.into()).collect()), set) {
        Ok(Output::EmoBatch(emotions)) => emotions,
        other => panic!("{other:?}"),
    }
}

pub fn share_of(emotion: &Emotion, label: &str) -> f64 {
    emotion.scores.iter().find(|(name, _)| name == label).unwrap().1
}

pub fn learn(
    engine: &mut Engine,
    rows: &[(&str, &str)],
    labels: Option<Vec<String>>,
) -> Result<Learned> {
    match run(engine, Task::Learn(examples(rows)), |options| options.labels = labels)? {
        Output::Learn(learned) => Ok(learned),
        other => panic!("{other:?}"),
    }
}
