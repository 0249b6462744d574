//! `eval`: the model's labels against those of a file.

use std::collections::{HashMap, HashSet};

use clap::Args;
use emochat_engine::{Source, Task};

use super::batch::{emotion_of, possible_labels, run_each};
use super::label_flags::LabelFlags;
use super::labelled::{Labelled, LabelledFlags, label_key};
use super::scores::{Prediction, Scores};
use crate::failure::{Failure, InFile, Result};
use crate::flags::EngineFlags;
use crate::output::{note, print, print_json};

#[derive(Args)]
pub struct EvalArgs {
    #[command(flatten)]
    rows: LabelledFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn eval(args: EvalArgs, json: bool) -> Result<()> {
    let labelled = args.rows.read()?;
    let mut options = args.labels.options_for(&args.engine)?;
    let mut engine = args.engine.open()?;
    let (written, mut labels) =
        (written_labels(&labelled), possible_labels(&mut engine, &options)?);
    if !args.labels.are_given() {
        options.labels = labels_of_file(&written, &labels);
        labels = possible_labels(&mut engine, &options).in_file(&args.rows.file)?;
    }
    let truths = match_labels(written, &labels).in_file(&args.rows.file)?;
    labelled.describe();

    let (mut predictions, mut skipped, mut by_rule) = (Vec::new(), labelled.skipped, 0);
    let rows =
        labelled.rows().map(|row| (Ok(row.example.text), (row.line, truths[&row.example.label])));
    run_each(&mut engine, &options, &Task::Emo, rows, labelled.count, |(line, truth), result| {
        match result.map(emotion_of) {
            Ok(emotion) => {
                let label = labels
                    .iter()
                    .position(|label| *label == emotion.label)
                    .expect("emo gives a listed label");
                by_rule += usize::from(emotion.source == Source::Fallback);
                predictions.push(Prediction { truth, label, confidence: emotion.confidence });
            }
            Err(failure) => {
                skipped += 1;
                note(format_args!("note: left out line {}: {}", line, failure.message));
            }
        }
        Ok(())
    })?;
    if predictions.is_empty() {
        return Err(
            Failure::new("invalid_file", "No row could be labelled.").in_file(&args.rows.file)
        );
    }
    if by_rule > 0 {
        note(format_args!(
            "note: {by_rule} row(s) were labelled by the keyword rule; --no-fallback leaves them out"
        ));
    }
    let scores = Scores::new(labels, &predictions, skipped);
    if json { print_json(&scores) } else { print(scores) }
}

const SENTIMENTS: [&[&str]; 3] = [
    &["positive", "pos", "正面", "正向", "积极", "好评"],
    &["negative", "neg", "负面", "负向", "消极", "差评"],
    &["neutral", "neu", "中性", "中立", "中评"],
];
const NEUTRAL: usize = 2;

/// The file's distinct labels in order of appearance, each with the line where it first appears.
fn written_labels(labelled: &Labelled) -> Vec<(String, usize)> {
    let mut first_lines = HashMap::new();
    for row in labelled.rows() {
        first_lines.entry(row.example.label).or_insert(row.line);
    }
    let mut written: Vec<(String, usize)> = first_lines.into_iter().collect();
    written.sort_by_key(|&(_, line)| line);
    written
}

/// Chooses the labels to offer the model. If the file has sentiments or numbers, they are the
/// `defaults`, with neutral only if the file has it. Otherwise they are the file's own. Returns `None`
/// if that leaves fewer than two.
fn labels_of_file(written: &[(String, usize)], defaults: &[String]) -> Option<Vec<String>> {
    let sentiment =
        |label: &str| SENTIMENTS.iter().position(|names| names.contains(&&*label_key(label)));
    let found: Vec<_> = written.iter().filter_map(|(label, _)| sentiment(label)).collect();
    let is_numbered = written.iter().any(|(label, _)| label.trim().parse::<f64>().is_ok());
    let labels: Vec<String> = if is_numbered || found.iter().any(|&own| own != NEUTRAL) {
        let is_offered = |own: usize| own != NEUTRAL || found.contains(&NEUTRAL);
        defaults.iter().filter(|label| sentiment(label).is_some_and(is_offered)).cloned().collect()
    } else {
        let mut keys = HashSet::new();
        written
            .iter()
            .map(|(label, _)| label.clone())
            .filter(|own| keys.insert(label_key(own)))
            .collect()
    };
    (labels.len() >= 2).then_some(labels)
}

/// Maps each label of the file to the index of the model's label that it means.
fn match_labels(
    written: Vec<(String, usize)>,
    labels: &[String],
) -> Result<HashMap<String, usize>> {
    let known: Vec<String> = labels.iter().map(|label| label_key(label)).collect();
    let keys: Vec<String> = written.iter().map(|(label, _)| label_key(label)).collect();
    let find = |key: &str| {
        let synonyms =
            SENTIMENTS.iter().find(|names| names.contains(&key)).copied().unwrap_or_default();
        let same = known.iter().position(|label| label == key);
        same.or_else(|| known.iter().position(|label| synonyms.contains(&label.as_str())))
    };
    // 1 means positive only if the one other label is 0 or -1. Otherwise it may mean one star.
    let is_binary = |low: &&str| {
        keys.iter().all(|key| key == "1" || key == low) && keys.iter().any(|key| key == low)
    };
    let low = ["0", "-1"]
        .into_iter()
        .find(is_binary)
        .filter(|low| find(low).is_none() && find("negative").is_some());
    if let Some(low) = low {
        note(format_args!(
            "note: reading 1 as positive and {low} as negative; --map says otherwise"
        ));
    }
    let truth = |((written, line), key): ((String, usize), &String)| {
        let key = low.map_or(key.as_str(), |_| if key == "1" { "positive" } else { "negative" });
        find(key).map(|index| (written.clone(), index)).ok_or_else(|| {
            let labels = labels.join(", ");
            let cause = format!("Line {line} has the label {written:?}, which is none of {labels}.");
            Failure::new("invalid_file", cause)
                .advise("List the file's labels with --labels, or rename or drop this one with --map FROM=TO.")
        })
    };
    written.into_iter().zip(&keys).map(truth).collect()
}
