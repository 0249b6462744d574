//! `learn`: a classifier file from labelled rows.

use std::path::PathBuf;

use clap::Args;
use emochat_core::limits::LEARN_EXAMPLES;
use emochat_engine::{CallOptions, Event, Output, Task};
use serde_json::json;

use super::label_flags::label_names;
use super::labelled::{LabelledFlags, spelled_as};
use super::out_file::{OutFile, refuse_to_replace};
use crate::failure::{InFile, Result};
use crate::flags::EngineFlags;
use crate::output::{print, print_json, progress_bar};

#[derive(Args)]
pub struct LearnArgs {
    /// Where the classifier goes [default: beside FILE, as NAME.classifier.json]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The classifier's labels, where a few corrections lack one [default: those of FILE]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    labels: Option<Vec<String>>,
    #[command(flatten)]
    rows: LabelledFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn learn(args: LearnArgs, json: bool) -> Result<()> {
    let source = &args.rows.file;
    let out = args.out.unwrap_or_else(|| match source.to_str() {
        Some("-") => "classifier.json".into(),
        _ => source.with_extension("classifier.json"),
    });
    refuse_to_replace(
        Some(&out),
        [source.as_path()].into_iter().chain(args.engine.rules.as_deref()),
    )?;
    let labelled = args.rows.read()?;
    let examples = labelled.examples(LEARN_EXAMPLES, "Take a sample with --limit.")?;
    let file = OutFile::check(&out)?;
    let mut engine = args.engine.open()?;
    labelled.describe();

    let bar = progress_bar("Learning", "{percent}%", examples.len() as u64);
    let mut options = CallOptions::default();
    options.labels = args.labels.as_deref().map(label_names);
    let examples = spelled_as(options.labels.as_deref().unwrap_or_default(), examples);
    let output = engine.run(Task::Learn(examples), options, |event| {
        if let &Event::Progress { done, total, .. } = event {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    });
    drop(bar);
    let Output::Learn(learned) = output.in_file(source)? else {
        unreachable!("a learn task gives a classifier")
    };
    file.write(learned.classifier.as_bytes())?;

    let (labels, accuracy, examples, out) =
        (&learned.labels, learned.accuracy, learned.examples, out.display());
    if json {
        return print_json(
            &json!({ "labels": labels, "accuracy": accuracy, "examples": examples, "out": out.to_string() }),
        );
    }
    print(format_args!(
        "Learned {} from {examples} rows, with a cross-validated accuracy of {:.1}%.\nUse it with --classifier {out}\n",
        labels.join(", "),
        100.0 * accuracy
    ))
}
