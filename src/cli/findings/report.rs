//! `report`: a file's labels, aspects and themes, as one page.

use std::path::PathBuf;

use clap::Args;
use emochat_engine::{CallOptions, Output, Task};
use emochat_table::suggest_aspects;

use super::column::{find_themes, read_column, run_with_bar};
use super::page::{Findings, render};
use crate::failure::{Failure, Result};
use crate::files::{OutFile, TableFlags, label_names, refuse_to_replace};
use crate::flags::EngineFlags;
use crate::output::{note, print_json};

#[derive(Args)]
pub struct ReportArgs {
    /// A file of lines, CSV, TSV, JSON or .xlsx; - is standard input
    #[arg(long, short)]
    file: PathBuf,
    /// Where the page goes, such as report.html
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// What to look for, such as food,delivery,price [default: five that suit the texts]
    #[arg(long, short, value_name = "A,B,...", value_delimiter = ',')]
    aspects: Option<Vec<String>>,
    /// The most themes to show [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn report(args: ReportArgs, json: bool) -> Result<()> {
    let flags = args.engine.preferring_emo_mini();
    refuse_to_replace(Some(&args.out), [&*args.file].into_iter().chain(flags.rules.as_deref()))?;
    let out = OutFile::check(&args.out)?;
    let file = args.table.read(&args.file)?;
    let texts = read_column(&file)?;
    let written = Vec::from_iter(texts.iter().filter(|text| !text.is_empty()).cloned());
    if written.is_empty() {
        return Err(Failure::new("empty_input", "It has no texts.").in_file(&args.file));
    }
    let mut options = CallOptions::default();
    options.aspects = match &args.aspects {
        Some(given) => label_names(given),
        None => suggest_aspects(&written).into_iter().map(String::from).collect(),
    };
    let (aspects, engine) = (options.aspects.clone(), &mut flags.open()?);
    // On no texts this takes no time, and finds a bad limit before the long work.
    find_themes(engine, Vec::new(), args.limit)?;
    let opinions =
        run_with_bar(engine, "Finding aspects", Task::AspectsBatch(texts.clone()), options)?;
    let emotions =
        run_with_bar(engine, "Labelling", Task::EmoBatch(written), CallOptions::default())?;
    let (Output::AspectsBatch(opinions), Output::EmoBatch(emotions)) = (opinions, emotions) else {
        unreachable!("each task has its own output");
    };
    let label_names = emotions[0].scores.iter().map(|(label, _)| label.clone()).collect();
    let mut labels = emotions.into_iter().map(|emotion| emotion.label);
    let labels =
        texts.iter().map(|text| if text.is_empty() { None } else { labels.next() }).collect();
    let themes = find_themes(engine, texts.clone(), args.limit)?;

    let findings = Findings { texts, label_names, labels, aspects, opinions, themes };
    out.write(render(&findings, &file, flags.language).as_bytes())?;
    if json {
        return print_json(
            &serde_json::json!({ "out": args.out.to_string_lossy(), "aspects": findings.aspects }),
        );
    }
    note(format_args!(
        "Wrote {}, with the aspects {}.",
        args.out.display(),
        findings.aspects.join(", ")
    ));
    Ok(())
}
