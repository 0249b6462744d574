//! `pack`, and the progress bars of any download.

use std::path::PathBuf;

use clap::Args;
use emochat_core::progress::{PackProgress, PackStage};
use emochat_pack::{Languages, PackOptions, Quant, pack};
use indicatif::{DecimalBytes, ProgressBar};

use crate::failure::Result;
use crate::output::{note, print, print_json, progress_bar};

#[derive(Args)]
pub struct PackArgs {
    /// A preset such as emo-mini or granite-4.0-350m, a Hugging Face repository, a safetensors folder or a GGUF file
    model: String,
    /// The folder to write
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// fast, q8_0, q5_0 or q4_0 [default: fast, or as a GGUF has it]
    #[arg(long, value_name = "TYPE")]
    quant: Option<Quant>,
    /// Keep only the tokens that these languages need, as in en,zh. English is always kept
    #[arg(long, value_name = "CODES")]
    languages: Option<Languages>,
    /// Leave out the layers that only chat needs
    #[arg(long)]
    emo_only: bool,
    /// Fit no sentiment head: quicker to pack, but emo is slower and less accurate
    #[arg(long, conflicts_with = "emo_only")]
    no_head: bool,
    /// A LoRA adapter in PEFT's format for chat or emo, in place of the preset's
    #[arg(long, value_name = "TASK=DIR", value_parser = task_and_folder)]
    adapter: Vec<(String, PathBuf)>,
}

fn task_and_folder(given: &str) -> std::result::Result<(String, PathBuf), &'static str> {
    let (task, folder) = given.split_once('=').ok_or("name the task too, as in chat=DIR")?;
    Ok((task.to_owned(), folder.into()))
}

pub fn run(args: PackArgs, json: bool) -> Result<()> {
    let mut options = PackOptions::default();
    options.quant = args.quant;
    options.languages = args.languages;
    options.emo_only = args.emo_only;
    options.head = !args.no_head;
    options.adapters = args.adapter;
    let report = pack(&args.model, &args.out, &options, show_progress())?;
    if json {
        return print_json(&report);
    }
    let (name, out, size) = (&report.name, args.out.display(), DecimalBytes(report.bytes));
    print(format_args!(
        "Packed {name} into {out}: {size} in {} part(s), {} layers.\n",
        report.parts, report.layers
    ))?;
    report.notes.iter().try_for_each(|line| print(format_args!("{line}\n")))
}

/// A bar for each stage, or a line for each where there is no terminal to draw on.
pub fn show_progress() -> impl FnMut(PackProgress) {
    let mut shown: Option<(PackStage, ProgressBar)> = None;
    move |PackProgress { stage, done, total, .. }| {
        shown.take_if(|(last, _)| *last != stage);
        let (_, bar) = shown.get_or_insert_with(|| {
            let in_bytes = matches!(stage, PackStage::Download | PackStage::Write);
            let counts =
                if in_bytes { "{decimal_bytes}/{decimal_total_bytes}" } else { "{percent}%" };
            let bar = progress_bar(&stage.to_string(), counts, total);
            if bar.is_hidden() {
                note(format_args!("{stage}..."));
            }
            (stage, bar)
        });
        bar.set_length(total);
        bar.set_position(done);
    }
}
