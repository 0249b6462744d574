//! The `emochat` command: a thin shell over the library.

mod chat;
mod disk;
mod failure;
mod files;
mod findings;
mod flags;
mod output;
mod pack;
mod search;
mod server;
mod single;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Sentiment labels and chat from one small language model, on this machine's CPU.
#[derive(Parser)]
#[command(name = "emochat", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print results and errors as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Label a text, or every row of a file
    Emo(single::EmoArgs),
    /// Say what a text, or every row of a file, praises and blames
    Aspects(findings::AspectsArgs),
    /// List the complaints and the praise that recur in a file
    Themes(findings::ThemesArgs),
    /// Write a file's labels, aspects and themes as one page
    Report(findings::ReportArgs),
    /// Reply to a text, or hold a conversation
    Chat(chat::ChatArgs),
    /// Label the text or reply to it, as the routing rules decide
    Ask(single::AskArgs),
    /// Say what `ask` would do with a text and why, without a model
    Route(single::RouteArgs),
    /// Measure accuracy on a file of labelled texts
    Eval(files::EvalArgs),
    /// Fit a classifier on a file of labelled texts
    Learn(files::LearnArgs),
    /// Turn a model into a folder for any static host
    Pack(pack::PackArgs),
    /// Make a site's pages searchable, in a folder for any static host
    Index(search::IndexArgs),
    /// List the pages of an index that fit a text best
    Search(search::SearchArgs),
    /// Quote the sentence of an index that answers a question, or say that none does
    Answer(search::AnswerArgs),
    /// Answer HTTP requests
    Serve(server::ServeArgs),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let outcome = match command {
        Command::Emo(args) => single::emo(args, json),
        Command::Aspects(args) => findings::aspects(args, json),
        Command::Themes(args) => findings::themes(args, json),
        Command::Report(args) => findings::report(args, json),
        Command::Chat(args) => chat::run(args, json),
        Command::Ask(args) => single::ask(args, json),
        Command::Route(args) => single::route(args, json),
        Command::Eval(args) => files::eval(args, json),
        Command::Learn(args) => files::learn(args, json),
        Command::Pack(args) => pack::run(args, json),
        Command::Index(args) => search::index(args, json),
        Command::Search(args) => search::search(args, json),
        Command::Answer(args) => search::answer(args, json),
        Command::Serve(args) => server::run(args),
    };
    match outcome {
        Err(failure) if !failure.is_closed_pipe() => {
            failure.report(json);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
