//! `index`, `search` and `answer`.

use std::path::PathBuf;

use clap::Args;
use emochat_core::Language;
use emochat_search::indexer::{IndexOptions, LeftOut, OpenIndex, Summary, build_index};
use emochat_search::{Context, Findings, Hit, LastAnswer, Quote};
use indicatif::DecimalBytes;

use crate::failure::Result;
use crate::flags::{LANGUAGES, choice};
use crate::output::{note, print, print_json};
use crate::pack::show_progress;

#[derive(Args)]
pub struct IndexArgs {
    /// A folder of built HTML or Markdown. Without it, the index holds only its encoders
    site: Option<PathBuf>,
    /// The folder to write
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The address that SITE is served at
    #[arg(long, default_value = "/", value_name = "URL")]
    base: String,
    /// Picks the encoders; those for zh read English too [default: by the pages]
    #[arg(long, short, value_parser = choice(LANGUAGES), ignore_case = true)]
    language: Option<Language>,
    /// Leave out the encoders: nothing to download, and fewer answers
    #[arg(long, conflicts_with = "language", requires = "site")]
    keywords_only: bool,
}

#[derive(Args)]
struct QuestionArgs {
    /// A question, or some keywords
    text: String,
    /// What `emochat index` wrote
    #[arg(long, short, value_name = "DIR")]
    index: PathBuf,
    /// Do without the index's encoders, as a page does until they have arrived
    #[arg(long)]
    keywords_only: bool,
}

#[derive(Args)]
pub struct AnswerArgs {
    #[command(flatten)]
    question: QuestionArgs,
    /// The last answer, as --json printed it, for a question that follows from it
    #[arg(long, value_name = "JSON", value_parser = last_answer)]
    after: Option<std::option::Option<LastAnswer>>,
    /// The address of the page that the question is asked on
    #[arg(long, value_name = "URL")]
    page: Option<String>,
}

/// Where there was no answer, `answer --json` printed `null`.
fn last_answer(json: &str) -> serde_json::Result<Option<LastAnswer>> {
    serde_json::from_str(json)
}

#[derive(Args)]
pub struct SearchArgs {
    #[command(flatten)]
    question: QuestionArgs,
    /// The most pages to list [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub fn index(
    IndexArgs { site, out, base, language, keywords_only }: IndexArgs,
    json: bool,
) -> Result<()> {
    let options = IndexOptions { base, language, keywords_only };
    let report = build_index(site.as_deref(), &out, &options, show_progress())?;
    if json {
        return print_json(&report);
    }
    report.summary.notes.iter().for_each(note);
    let [text, vectors, encoders] =
        [report.text_bytes, report.vector_bytes, report.encoder_bytes].map(DecimalBytes);
    print(format_args!(
        "Indexed {} sentences of {} pages into {}: {text} of text, {vectors} of vectors and {encoders} of encoders.\n",
        report.sentences,
        report.pages,
        out.display()
    ))?;
    print_summary(&report.summary)
}

/// The summary names this many of the files that were left out for each reason. `--json` has all.
const NAMED_FILES: usize = 3;

fn print_summary(Summary { html_pages, markdown_pages, left_out, .. }: &Summary) -> Result<()> {
    let count: usize = left_out.iter().map(|group| group.files.len()).sum();
    let left = if count == 0 { "nothing.".into() } else { format!("{count}:") };
    print(format_args!(
        "Read {html_pages} HTML and {markdown_pages} Markdown pages, and left out {left}\n"
    ))?;
    left_out.iter().try_for_each(|LeftOut { reason, files }| {
        let named = files[..files.len().min(NAMED_FILES)].join(", ");
        let more = if files.len() > NAMED_FILES { ", …" } else { "" };
        print(format_args!("{:>5}  {reason}: {named}{more}\n", files.len()))
    })
}

fn find(args: &QuestionArgs, limit: Option<usize>, context: &Context) -> Result<Findings> {
    let open = OpenIndex::open(&args.index, !args.keywords_only)?;
    Ok(open.index.find(&args.text, limit, context, open.encoders())?)
}

pub fn search(args: SearchArgs, json: bool) -> Result<()> {
    let Findings { hits, .. } = find(&args.question, args.limit, &Context::default())?;
    if json {
        return print_json(&hits);
    }
    if hits.is_empty() {
        note("No page matches.");
    }
    hits.iter().try_for_each(|Hit { text, source }| {
        print(format_args!("{}\n  {text}\n  {}\n", source.title, source.url))
    })
}

/// With no answer, `answer` names this many of the nearest pages.
const NEAREST_PAGES: usize = 3;

pub fn answer(AnswerArgs { question, after, page }: AnswerArgs, json: bool) -> Result<()> {
    let context = Context { after: after.flatten(), page };
    let Findings { answer, hits, is_small_talk, ask_in } =
        find(&question, Some(NEAREST_PAGES), &context)?;
    match answer {
        answer if json => print_json(&answer),
        Some(Quote { quote, source, .. }) => {
            print(format_args!("{quote}\n  {}: {}\n", source.title, source.url))
        }
        None => {
            print(match ask_in {
                Some(Language::En) => "Please ask in English.\n",
                Some(Language::Zh) => "Please ask in Chinese.\n",
                None => "The site does not say.\n",
            })?;
            hits.iter().filter(|_| !is_small_talk).try_for_each(|Hit { source, .. }| {
                print(format_args!("  Nearest: {}: {}\n", source.title, source.url))
            })
        }
    }
}
