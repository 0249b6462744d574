//! Flags that several commands share, and the library's options made from them.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use emochat_core::Language;
use emochat_engine::preset::EMO_MINI;
use emochat_engine::{CallOptions, Engine, Options, Order};
use serde_json::Value;

use crate::failure::Result;
use crate::{disk, pack};

/// A flag that takes one of these names, in any letter case.
pub fn choice<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).map(|given| {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        chosen.expect("clap has checked the name").1
    })
}

pub const LANGUAGES: &[(&str, Language)] = &[("en", Language::En), ("zh", Language::Zh)];
const ORDERS: &[(&str, Order)] = &[("weighted", Order::Weighted), ("first-come", Order::FirstCome)];

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineFlags {
    /// A preset, a packed folder or a GGUF file [default: the language's preset; emo-mini for aspects, themes and report]
    #[arg(long, short, env = "EMOCHAT_MODEL")]
    model: Option<String>,
    /// Picks the prompts, the label names and the default model
    #[arg(long, short, default_value = "en", value_parser = choice(LANGUAGES), ignore_case = true)]
    pub language: Language,
    /// Threads to compute on [default: by the machine's cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The system prompt; for emo and eval, an instruction above the examples
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// Routing rules, as JSON
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    /// Your own reply to a message about suicide, self-injury or an eating disorder
    #[arg(long, value_name = "TEXT")]
    self_harm_reply: Option<String>,
    /// Your own reply to a message about a medical emergency
    #[arg(long, value_name = "TEXT")]
    medical_reply: Option<String>,
    /// Let the model answer people at risk, in place of the fixed replies
    #[arg(long, conflicts_with_all = ["self_harm_reply", "medical_reply"], hide_short_help = true)]
    no_safety: bool,
    /// Tokens of a text that emo reads; a longer one keeps its start and end
    #[arg(long, value_name = "N")]
    emo_tokens: Option<usize>,
    /// Tokens that a chat's prompt and reply may take together
    #[arg(long, value_name = "N")]
    context_tokens: Option<usize>,
    /// Tokens in one pass through the model
    #[arg(long, value_name = "N", hide_short_help = true)]
    batch_tokens: Option<usize>,
    /// How long to wait for more requests to share a pass
    #[arg(long, value_name = "MS", hide_short_help = true)]
    gather_ms: Option<f64>,
    /// Requests that may be in the engine at once
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_queue: Option<usize>,
    /// The order in which waiting requests are served
    #[arg(long, value_parser = choice(ORDERS), ignore_case = true, hide_short_help = true)]
    order: Option<Order>,
    /// Memory for the caches of conversations [default: by the model]
    #[arg(long, value_name = "BYTES", hide_short_help = true)]
    kv_budget_bytes: Option<usize>,
    /// Fail when the model's output is unusable, instead of answering by rule
    #[arg(long, hide_short_help = true)]
    no_fallback: bool,
    /// Write every reply one token at a time, even where it repeats earlier text
    #[arg(long, hide_short_help = true)]
    no_speculate: bool,
    /// Give emo and chat one prompt, and so one cached prefix
    #[arg(long, hide_short_help = true)]
    shared_prefix: bool,
}

impl EngineFlags {
    /// For a command that only labels, `--system` is an instruction, unless it is already in the shared
    /// prefix.
    pub fn instruction(&self) -> Option<String> {
        self.system.clone().filter(|_| !self.shared_prefix)
    }

    /// For a command that only `emo-mini` can run.
    pub fn preferring_emo_mini(mut self) -> Self {
        self.model.get_or_insert_with(|| EMO_MINI.into());
        self
    }

    /// For a command whose default context is not the library's.
    pub fn preferring_context(mut self, tokens: usize) -> Self {
        self.context_tokens.get_or_insert(tokens);
        self
    }

    pub fn open(&self) -> Result<Engine> {
        let mut options = Options::default();
        options.language = self.language;
        options.threads = self.threads;
        options.system = self.system.clone();
        options.rules = self.rules.as_deref().map(disk::read_text).transpose()?;
        options.emo_tokens = self.emo_tokens.unwrap_or(options.emo_tokens);
        options.context_tokens = self.context_tokens.unwrap_or(options.context_tokens);
        options.batch_tokens = self.batch_tokens.unwrap_or(options.batch_tokens);
        options.gather_ms = self.gather_ms.unwrap_or(options.gather_ms);
        options.max_queue = self.max_queue.unwrap_or(options.max_queue);
        options.order = self.order.unwrap_or(options.order);
        options.kv_budget_bytes = self.kv_budget_bytes.unwrap_or(options.kv_budget_bytes);
        options.fallback = !self.no_fallback;
        options.speculate = !self.no_speculate;
        options.shared_prefix = self.shared_prefix;
        options.safety.enabled = !self.no_safety;
        options.safety.self_harm = self.self_harm_reply.clone();
        options.safety.medical = self.medical_reply.clone();
        let path =
            emochat_pack::locate(self.model.as_deref(), self.language, pack::show_progress())?;
        Ok(Engine::open(&path, options)?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Replies")]
pub struct ReplyFlags {
    /// The most tokens in a reply
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// 0 always takes the likeliest token; higher is more varied
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    temperature: Option<f64>,
    /// Sample among the likeliest tokens that make up this share
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    top_p: Option<f64>,
    /// Sample among this many of the likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// From -2 to 2: makes a token that is in the reply already less likely
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    presence_penalty: Option<f64>,
    /// The same, once for each time that the token is there
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    frequency_penalty: Option<f64>,
    /// Reply without the model's chat adapter
    #[arg(long)]
    no_adapter: bool,
    /// Makes sampling repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End the reply before this text; may be given several times
    #[arg(long, value_name = "TEXT")]
    stop: Vec<String>,
    /// A JSON Schema that the reply must fit
    #[arg(long, value_name = "FILE", value_parser = read_schema)]
    schema: Option<Value>,
    /// Give up on a reply after this long
    #[arg(long, value_name = "MS")]
    deadline_ms: Option<f64>,
}

fn read_schema(path: &str) -> std::result::Result<Value, String> {
    let text = disk::read_text(path.as_ref()).map_err(|failure| failure.message)?;
    serde_json::from_str(&text).map_err(|cause| format!("it is not JSON: {cause}"))
}

impl ReplyFlags {
    pub fn add_to(&self, mut options: CallOptions) -> CallOptions {
        options.max_tokens = self.max_tokens;
        options.temperature = self.temperature;
        options.top_p = self.top_p;
        options.top_k = self.top_k;
        options.presence_penalty = self.presence_penalty;
        options.frequency_penalty = self.frequency_penalty;
        options.adapter = self.no_adapter.then_some(false);
        options.seed = self.seed;
        options.stop = self.stop.clone();
        options.schema = self.schema.clone();
        options.deadline_ms = self.deadline_ms;
        options
    }
}
