//! `emo`, `ask` and `route`: one text in, one answer out.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use emochat_engine::{
    AspectOpinion, CallOptions, Emotion, Engine, Event, FinishReason, Output, Reply, Router,
    Source, Task,
};

use crate::failure::{Failure, InFile, Result, wire_name};
use crate::files::LabelFlags;
use crate::flags::{EngineFlags, ReplyFlags};
use crate::output::{caveat, note, on_one_line, print, print_json};
use crate::{disk, files};

#[derive(Args)]
pub struct EmoArgs {
    /// The text [default: standard input]
    #[arg(conflicts_with_all = ["file", "out", "column", "format", "no_header", "encoding"])]
    text: Option<String>,
    /// Label every row of a file of lines, CSV, TSV, JSON or .xlsx; - is standard input
    #[arg(long, short)]
    file: Option<PathBuf>,
    /// Where the labelled rows go, in the format of its extension [default: standard output]
    #[arg(long, short, value_name = "FILE", requires = "file")]
    out: Option<PathBuf>,
    #[command(flatten)]
    table: files::TableFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

#[derive(Args)]
pub struct AskArgs {
    /// The text [default: standard input]
    text: Option<String>,
    #[command(flatten)]
    reply: ReplyFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

#[derive(Args)]
pub struct RouteArgs {
    /// The text [default: standard input]
    text: Option<String>,
    /// Routing rules, as JSON
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Accepted like everywhere else; routing needs no model
    #[arg(long, short, hide = true)]
    model: Option<String>,
    /// Accepted like everywhere else; the rules cover both languages
    #[arg(long, short, hide = true)]
    language: Option<String>,
}

pub fn emo(args: EmoArgs, json: bool) -> Result<()> {
    let options = args.labels.options_for(&args.engine)?;
    if let Some(file) = &args.file {
        let out = args.out.as_deref();
        files::refuse_to_replace(out, args.labels.files().chain(args.engine.rules.as_deref()))?;
        return files::label(&args.table.read(file)?, out, json, &args.engine, &options);
    }
    let task = Task::Emo(given_text(args.text)?);
    answer(&mut args.engine.open()?, task, options, json)
}

pub fn ask(args: AskArgs, json: bool) -> Result<()> {
    let options = args.reply.add_to(args.labels.options()?);
    let task = Task::Ask(given_text(args.text)?);
    answer(&mut args.engine.open()?, task, options, json)
}

pub fn route(args: RouteArgs, json: bool) -> Result<()> {
    let router = match &args.rules {
        Some(path) => Router::from_json(&disk::read_text(path)?).in_file(path)?,
        None => Router::default(),
    };
    let route = router.route(&given_text(args.text)?);
    if json {
        print_json(&route)
    } else {
        print(format_args!("{}\t{}\n", wire_name(route.task), route.reason))
    }
}

pub fn given_text(text: Option<String>) -> Result<String> {
    match text {
        Some(text) if text != "-" => Ok(text),
        None if io::stdin().is_terminal() => Err(Failure::new(
            "empty_input",
            "There is no text. Give it as an argument, or pipe it in.",
        )),
        _ => Ok(disk::read_text(Path::new("-"))?.trim_end().to_owned()),
    }
}

/// Runs a task and prints its result. Unless that is JSON, a reply appears as it is written.
pub fn answer(engine: &mut Engine, task: Task, mut options: CallOptions, json: bool) -> Result<()> {
    options.stream = !json;
    engine.submit(task, options)?;
    let mut streamed = false;
    loop {
        // Stepping by hand, unlike `Engine::run`, lets a closed pipe end the reply.
        for event in engine.step() {
            match event {
                Event::Text { text, .. } => {
                    streamed = true;
                    print(text)?;
                }
                Event::Warning { message, .. } => note(format_args!("warning: {message}")),
                Event::Done { output, .. } => {
                    return if json { print_json(&output) } else { show(&output, streamed) };
                }
                Event::Failed { error, .. } => {
                    print(if streamed { "\n" } else { "" })?;
                    return Err(error.into());
                }
                _ => {}
            }
        }
    }
}

fn show(output: &Output, streamed: bool) -> Result<()> {
    match output {
        Output::Emo(emotion) => show_emotion(emotion),
        Output::Aspects(opinions) => show_opinions(opinions),
        Output::Chat(reply) => show_reply(reply, streamed),
        Output::Ask(answer) => show(&answer.result, streamed),
        other => print_json(other),
    }
}

fn show_emotion(emotion: &Emotion) -> Result<()> {
    print(format_args!("{}\t{:.3}\n", emotion.label, emotion.confidence))?;
    if let Some(caveat) = caveat(emotion) {
        note(format_args!("note: {caveat}"));
    }
    Ok(())
}

fn show_opinions(opinions: &[AspectOpinion]) -> Result<()> {
    if opinions.is_empty() {
        note("note: the text speaks of none of these aspects");
    }
    opinions.iter().try_for_each(|AspectOpinion { aspect, label, confidence, quote, .. }| {
        print(format_args!("{aspect}\t{label}\t{confidence:.3}\t{}\n", on_one_line(quote)))
    })
}

fn show_reply(reply: &Reply, streamed: bool) -> Result<()> {
    print(format_args!("{}\n", if streamed { "" } else { &reply.reply }))?;
    if reply.source != Source::Model {
        note("note: this is a fixed reply, not the model's");
    } else if reply.finish_reason == FinishReason::Length {
        note("note: the reply was cut at its limit; --max-tokens raises it");
    }
    Ok(())
}
