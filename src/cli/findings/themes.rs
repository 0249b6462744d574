//! `themes`: the complaints and the praise that recur in a file.

use std::path::PathBuf;

use clap::Args;

use super::column::{find_themes, read_column};
use crate::failure::Result;
use crate::files::TableFlags;
use crate::flags::EngineFlags;
use crate::output::{note, on_one_line, print, print_json};

#[derive(Args)]
pub struct ThemesArgs {
    /// A file of lines, CSV, TSV, JSON or .xlsx; - is standard input
    #[arg(long, short)]
    file: PathBuf,
    /// The most themes to list [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn themes(args: ThemesArgs, json: bool) -> Result<()> {
    let texts = read_column(&args.table.read(&args.file)?)?;
    let themes = find_themes(&mut args.engine.preferring_emo_mini().open()?, texts, args.limit)?;
    if json {
        return print_json(&themes);
    }
    if themes.is_empty() {
        note("note: nothing recurs in these texts");
    }
    themes.iter().try_for_each(|theme| {
        let (label, _) =
            theme.labels.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("it has three");
        print(format_args!("{}\t{label}\t{}\n", theme.rows.len(), on_one_line(&theme.name)))
    })
}
