//! What programs may be written against. Lines are only ever added here: most of the check is
//! that this file compiles.

use std::path::{Path, PathBuf};
use std::process::Command;

use emochat::pack::{PackOptions, PackProgress, PackReport, PackStage, Quant, locate, pack};
use emochat::*;

/// `fields!(Type { name: Type, .. })` compiles if the struct has those public fields.
macro_rules! fields {
    ($($owner:ty { $($name:ident: $kind:ty),+ })+) => {
        $($(let _: fn(&$owner) -> &$kind = |value| &value.$name;)+)+
    };
}

macro_rules! variants {
    ($($owner:ident { $($name:ident)+ })+) => {
        $($(let _: fn(&$owner) -> bool = |value| matches!(value, $owner::$name { .. });)+)+
    };
}

const _FUNCTIONS: fn() = || {
    type OnProgress = fn(PackProgress);
    type OnEvent = fn(&Event);
    let _: fn(PathBuf, Options) -> Result<Engine> = Engine::open;
    let _: fn(&mut Engine, &str) -> Result<Emotion> = Engine::emo;
    let _: fn(&mut Engine, &str) -> Result<Reply> = Engine::chat;
    let _: fn(&mut Engine, Task, CallOptions, OnEvent) -> Result<Output> = Engine::run;
    let _: fn(&mut Engine, Task, CallOptions) -> Result<u32> = Engine::submit;
    let _: fn(&mut Engine, u32) = Engine::cancel;
    let _: fn(&mut Engine) -> Vec<Event> = Engine::step;
    let _: fn(&Engine) -> Option<f64> = Engine::wait_ms;
    let _: fn(&Engine, &str) -> Result<Route> = Engine::route;
    let _: fn(&mut Engine, &str) -> Result<()> = Engine::set_rules;
    let _: fn(&Engine) -> Metrics = Engine::metrics;
    let _: fn(&Engine) -> Info = Engine::info;
    let _: fn(&Engine, &str) -> Result<Vec<u32>> = Engine::tokenize;
    let _: fn(&mut Engine, &[u32]) -> Result<Vec<f32>> = Engine::logits;
    let _: fn(&mut Engine, SessionOptions) -> Result<String> = Engine::open_session;
    let _: fn(&Engine, &str) -> Result<String> = Engine::export_session;
    let _: fn(&mut Engine, &str) = Engine::close_session;
    let _: fn(&str) -> Result<Router> = Router::from_json;
    let _: fn(&Router, &str) -> Route = Router::route;
    let _: fn(Role, String) -> Message = Message::new;
    let _: fn(&Error) -> ErrorCode = Error::code;
    let _: fn(&str, &Path, &PackOptions, OnProgress) -> Result<PackReport> = pack;
    let _: fn(Option<&str>, Language, OnProgress) -> Result<PathBuf> = locate;
    let _: (Options, CallOptions, SessionOptions, PackOptions, Router) = Default::default();
};

const _FIELDS: fn() = || {
    fields! {
        Options {
            language: Language, threads: Option<usize>, system: Option<String>, emo_tokens: usize,
            context_tokens: usize, batch_tokens: usize, gather_ms: f64, max_queue: usize,
            order: Order, fallback: bool, shared_prefix: bool, kv_budget_bytes: usize,
            rules: Option<String>, speculate: bool
        }
        CallOptions {
            labels: Option<Vec<String>>, examples: Vec<Example>, classifier: Option<String>,
            system: Option<String>, history: Vec<Message>, session: Option<String>, stream: bool,
            max_tokens: Option<usize>, temperature: Option<f64>, top_p: Option<f64>,
            seed: Option<u64>, stop: Vec<String>, priority: Priority, deadline_ms: Option<f64>
        }
        SessionOptions {
            id: Option<String>, system: Option<String>, from: Option<String>, compact: bool,
            memory: Option<Memory>, window_floor: Option<usize>, window_cap: Option<usize>
        }
        Example { text: String, label: String }
        Message { role: Role, content: String }
        Emotion {
            label: String, confidence: f64, scores: Vec<(String, f64)>, source: Source,
            truncated: bool, latency_ms: f64
        }
        Reply {
            reply: String, finish_reason: FinishReason, usage: Usage, source: Source,
            first_token_ms: f64, latency_ms: f64
        }
        Usage { prompt_tokens: usize, cached_tokens: usize, completion_tokens: usize }
        Route { task: RouteTask, reason: String }
        Answer { route: Route, result: Box<Output> }
        Both { emotion: Emotion, reply: Reply }
        Learned { classifier: String, labels: Vec<String>, accuracy: f64, examples: usize }
        Info { model: String, threads: usize, simd: &'static str, weight_bytes: usize, emo_only: bool }
        Metrics {
            emo: TaskMetrics, chat: TaskMetrics, rejected: u64, queue_full: u64,
            deadlines_missed: u64, queued: usize, task_switch_ms: Percentiles,
            batch_size: Percentiles, batch_tokens: Percentiles, cache_hits: u64, cache_misses: u64,
            kv_bytes: usize, memory_bytes: usize, context_use: f64
        }
        TaskMetrics {
            count: u64, unfinished: u64, retries: u64, fallbacks: u64, queue_wait_ms: Percentiles,
            first_token_ms: Percentiles, total_ms: Percentiles, tokens_per_second: f64
        }
        Percentiles { p50: f64, p95: f64 }
        PackOptions { quant: Option<Quant>, emo_only: bool, head: bool }
        PackProgress { stage: PackStage, done: u64, total: u64 }
        PackReport {
            name: String, bytes: u64, parts: usize, layers: usize, licence: Option<String>,
            notes: Vec<String>
        }
    }
};

const _VARIANTS: fn() = || {
    variants! {
        Task { Emo EmoBatch Chat Ask Both Learn Prefill }
        Output { Emo EmoBatch Chat Ask Both Learn Prefill }
        Event { Text Emotion Progress Warning Done Failed }
        Language { En Zh }
        Priority { Background Normal Interactive }
        Order { Weighted FirstCome }
        Memory { Recall Summary Attention Mix None }
        Role { System User Assistant }
        RouteTask { Emo Chat Reject }
        Source { Model Fallback }
        FinishReason { Stop Length }
        Quant { Q8_0 Q5_0 Q4_0 Fast }
        PackStage { Download Convert Quantize Fit Write Calibrate }
        ErrorCode {
            InvalidInput InvalidOption EmptyInput InputTooLarge ContextOverflow InvalidModel
            UnsupportedModel ModelTooLarge UnsupportedVersion EmoOnlyModel InvalidRules
            InvalidClassifier ClassifierMismatch InvalidSession UnknownSession InvalidFile
            QueueFull DeadlineExceeded BadOutput DownloadFailed Io
        }
    }
};

#[test]
fn every_command_has_its_released_flags_and_no_others() {
    for line in include_str!("../fixtures/flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = Command::new(env!("CARGO_BIN_EXE_emochat")).args([command, "--help"]).output();
        let help = String::from_utf8(help.unwrap().stdout).unwrap();
        let heads = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let listed = heads.flat_map(|line| line.split_whitespace().take(2));
        let mut listed: Vec<&str> = listed.filter(|word| word.starts_with("--")).collect();
        listed.sort_unstable();
        assert_eq!(listed.join(" "), flags, "{command}");
    }
}
