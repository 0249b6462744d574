//! Measures how many planted facts each kind of session memory gives back. See README.md.

mod conversations;

use std::collections::HashMap;
use std::path::PathBuf;

use clap::Parser;
use conversations::Conversation;
use emochat::{
    CallOptions, Engine, Event, Language, Options, Output, Reply, Result, SessionOptions, Task,
};
use serde_json::{Value, json};

/// The facts are in the first six turns, so these are at least 20 and 50 turns later.
const ASKED_AFTER: [usize; 2] = [25, 55];
const REPLY_TOKENS: usize = 24;

#[derive(Parser)]
struct Arguments {
    /// A packed folder
    model: PathBuf,
    /// Use the tuning conversations, not the report's
    #[arg(long)]
    tuning: bool,
    #[arg(long, value_delimiter = ',', default_value = "none,summary,attention,recall,mix")]
    memory: Vec<String>,
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Print every question and reply to standard error
    #[arg(long)]
    verbose: bool,
}

struct Outcome {
    turns: usize,
    is_reworded: bool,
    is_right: bool,
    prompt_tokens: usize,
}

/// Runs calls side by side, each in its session, and gives the replies in order.
fn run_all(engine: &mut Engine, calls: &[(String, Task)]) -> Result<Vec<Reply>> {
    let mut ids = Vec::new();
    for (session, task) in calls {
        let mut options = CallOptions::default();
        options.session = Some(session.clone());
        (options.temperature, options.max_tokens) = (Some(0.0), Some(REPLY_TOKENS));
        ids.push(engine.submit(task.clone(), options)?);
    }
    let mut outputs = HashMap::new();
    while outputs.len() < ids.len() {
        for event in engine.step() {
            match event {
                Event::Done { id, output } => drop(outputs.insert(id, output)),
                Event::Failed { error, .. } => return Err(error),
                _ => {}
            }
        }
    }
    let reply = |id| match outputs.remove(id) {
        Some(Output::Chat(reply)) => Some(reply),
        _ => None,
    };
    Ok(ids.iter().filter_map(reply).collect())
}

fn open(engine: &mut Engine, memory: &str, from: &str) -> Result<String> {
    let options = json!({ "memory": memory, "from": from });
    engine.open_session(serde_json::from_value::<SessionOptions>(options).expect("a memory's name"))
}

/// Asks each question in a copy of the conversation, so that no answer helps with another.
fn measure(
    engine: &mut Engine,
    conversations: &[&Conversation],
    memory: &str,
    verbose: bool,
) -> Result<Vec<Outcome>> {
    let (mut outcomes, mut views) = (Vec::new(), vec![json!({}); conversations.len()]);
    for turns in ASKED_AFTER {
        // The copies take over what is computed here for the original.
        let (mut exports, mut originals) = (Vec::new(), Vec::new());
        for (conversation, view) in conversations.iter().zip(&views) {
            let export = conversation.export(turns, view);
            originals.push((open(engine, memory, &export)?, Task::Prefill(String::new())));
            exports.push(export);
        }
        run_all(engine, &originals)?;

        for ((conversation, export), view) in conversations.iter().zip(exports).zip(&mut views) {
            let (mut calls, mut asked) = (Vec::new(), Vec::new());
            for fact in &conversation.facts {
                for (question, is_reworded) in fact.questions.into_iter().zip([false, true]) {
                    calls.push((open(engine, memory, &export)?, Task::Chat(question.into())));
                    asked.push((question, is_reworded, fact.answer.to_lowercase()));
                }
            }
            let replies = run_all(engine, &calls)?;
            for ((question, is_reworded, answer), reply) in asked.into_iter().zip(replies) {
                let is_right = reply.reply.to_lowercase().contains(&answer);
                let prompt_tokens = reply.usage.prompt_tokens;
                if verbose {
                    eprintln!(
                        "{memory} {turns} {is_right} {prompt_tokens} {question} {:?}",
                        reply.reply
                    );
                }
                outcomes.push(Outcome { turns, is_reworded, is_right, prompt_tokens });
            }
            // The longer transcript starts with the same folds, which need not be made again.
            let saved: Value = serde_json::from_str(&engine.export_session(&calls[0].0)?).unwrap();
            *view = saved["view"].clone();
            view["recalled"] = json!([]);
            calls.iter().for_each(|(session, _)| engine.close_session(session));
        }
        originals.iter().for_each(|(session, _)| engine.close_session(session));
    }
    Ok(outcomes)
}

fn row(outcomes: &[Outcome]) -> String {
    let share = |counts: &dyn Fn(&Outcome) -> bool| {
        let counted = || outcomes.iter().filter(|outcome| counts(outcome));
        format!("{}/{}", counted().filter(|outcome| outcome.is_right).count(), counted().count())
    };
    let tokens = || outcomes.iter().map(|outcome| outcome.prompt_tokens);
    let cells = [
        share(&|outcome| outcome.turns == ASKED_AFTER[0]),
        share(&|outcome| outcome.turns == ASKED_AFTER[1]),
        share(&|outcome| !outcome.is_reworded),
        share(&|outcome| outcome.is_reworded),
        share(&|_| true),
        format!("{}, {}", tokens().sum::<usize>() / outcomes.len(), tokens().max().unwrap_or(0)),
    ];
    cells.join(" | ")
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let set =
        if arguments.tuning { include_str!("tuning.txt") } else { include_str!("report.txt") };
    let all = conversations::read(set);
    println!(
        "| language | memory | 20 turns later | 50 turns later | same words | other words | all | prompt tokens: mean, most |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (language, name) in [(Language::En, "English"), (Language::Zh, "Chinese")] {
        let in_language = |each: &&Conversation| each.is_chinese == (language == Language::Zh);
        let conversations: Vec<&Conversation> = all.iter().filter(in_language).collect();
        if conversations.is_empty() {
            continue;
        }
        let mut options = Options::default();
        (options.language, options.threads) = (language, Some(arguments.threads));
        // Copies share their pages, so far less is used. Nothing is to wait for room here.
        options.kv_budget_bytes = 2 << 30;
        let mut engine = Engine::open(&arguments.model, options)?;
        for memory in &arguments.memory {
            let outcomes = measure(&mut engine, &conversations, memory, arguments.verbose)?;
            println!("| {name} | `{memory}` | {} |", row(&outcomes));
        }
    }
    Ok(())
}
