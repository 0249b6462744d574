//! `aspects`: what a text, or each row of a file, says of the aspects that the user names.

use std::path::PathBuf;

use clap::Args;
use emochat_engine::{CallOptions, Output, Task};
use emochat_table::aspect_columns;
use serde_json::{Value, json};

use crate::failure::Result;
use crate::files::{Annotation, TableFlags, annotate, label_names, refuse_to_replace};
use crate::flags::EngineFlags;
use crate::single::{answer, given_text};

#[derive(Args)]
pub struct AspectsArgs {
    /// The text [default: standard input]
    #[arg(conflicts_with_all = ["file", "out", "column", "format", "no_header", "encoding"])]
    text: Option<String>,
    /// What to look for, in any words, such as food,delivery,price
    #[arg(long, short, value_name = "A,B,...", value_delimiter = ',', required = true)]
    aspects: Vec<String>,
    /// Read every row of a file of lines, CSV, TSV, JSON or .xlsx; - is standard input
    #[arg(long, short)]
    file: Option<PathBuf>,
    /// Where the rows go, with a column for each aspect [default: standard output]
    #[arg(long, short, value_name = "FILE", requires = "file")]
    out: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn aspects(args: AspectsArgs, json: bool) -> Result<()> {
    let (flags, out) = (args.engine.preferring_emo_mini(), args.out.as_deref());
    let mut options = CallOptions::default();
    options.aspects = label_names(&args.aspects);
    let Some(file) = &args.file else {
        let task = Task::Aspects(given_text(args.text)?);
        return answer(&mut flags.open()?, task, options, json);
    };
    refuse_to_replace(out, flags.rules.as_deref().into_iter())?;
    let columns = aspect_columns(&options.aspects);
    let results = |output: Output, is_json: bool| -> Value {
        let Output::Aspects(opinions) = output else {
            unreachable!("each task has its own output");
        };
        if is_json {
            return json!({ "aspects": opinions });
        }
        let label = |aspect| opinions.iter().find(|own| own.aspect == aspect).map(|own| &own.label);
        let labels = options.aspects.iter().map(|aspect| json!(label(aspect.as_str())));
        columns.iter().cloned().zip(labels).collect()
    };
    let added = Vec::from_iter(columns.iter().map(String::as_str).chain(["note"]));
    let annotation = Annotation { columns: &added, task: &Task::Aspects, results: &results };
    annotate(&args.table.read(file)?, out, json, &flags, &options, &annotation)
}
