//! A conversation as tokens, and the part of them that other calls share.

use super::call::CallHandle;
use super::resources::Resources;
use super::shared_prompt;
use crate::model::{AdapterTask, KvCache, Readout, Span};
use crate::preset::Preset;
use emochat_core::{Language, Message, Result, Role};
use serde_json::{Value, json};

/// The default system prompt for Chinese. Without it, a model trained mostly on English answers in
/// English.
pub(crate) const CHINESE_SYSTEM: &str = "你是一个乐于助人的助手，请用中文简洁地回答。";
/// The last tokens of a prefix are the template's header for a user's turn, or the end of it.
const HEADER_TOKENS: usize = 3;

/// The start that all chat prompts with the same system prompt share. Its KV is cached.
pub(crate) struct ChatPrefix {
    messages: Vec<Message>,
    /// The text that is put before each of the user's messages.
    marker: &'static str,
    /// The template's tokens up to the user's first word.
    pub tokens: Vec<u32>,
    /// How many tokens follow the prefix in the prompt for a one-letter message.
    tail_tokens: usize,
    has_own_system: bool,
}

#[derive(Clone)]
pub(crate) struct Prompt {
    pub tokens: Vec<u32>,
    /// How many of the tokens are the shared prefix.
    shared: usize,
    /// The model's chat adapter, unless it has none or the caller has turned it off.
    pub adapter: Option<AdapterTask>,
    /// Whether the system prompt is the caller's or the engine's, and not a default.
    pub has_own_system: bool,
}

fn common_len(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl ChatPrefix {
    /// The prefix for a chat. With no system prompt from the caller or the engine, the
    /// language's, the preset's or the chat template's applies.
    pub fn for_chat(resources: &Resources, system: Option<&str>) -> Result<Self> {
        resources.require_output_head("chat")?;
        let options = &resources.options;
        let system = system.or(options.system.as_deref());
        if options.shared_prefix {
            let messages = shared_prompt::messages(options.language, system);
            return Self::new(resources, messages, shared_prompt::CHAT);
        }
        let default = match options.language {
            Language::Zh => Some(CHINESE_SYSTEM),
            Language::En => Preset::find(&resources.model.config.name).and_then(|own| own.system),
        };
        let message = system.or(default).map(|system| Message::new(Role::System, system));
        let prefix = Self::new(resources, message.into_iter().collect(), "")?;
        Ok(Self { has_own_system: system.is_some(), ..prefix })
    }

    pub fn new(
        resources: &Resources,
        messages: Vec<Message>,
        marker: &'static str,
    ) -> Result<Self> {
        // The prefix ends where the prompts for two different messages start to differ.
        let render_with = |text| {
            let messages = [&messages[..], &[Message::new(Role::User, text)]].concat();
            resources.template.encode(&resources.tokenizer, &messages)
        };
        let mut tokens = render_with("a")?;
        let tail_tokens = tokens.drain(common_len(&tokens, &render_with("b")?)..).count();
        Ok(Self { messages, marker, tokens, tail_tokens, has_own_system: true })
    }

    /// The prompt for the reply to `text`. It renders the template once.
    pub fn prompt(&self, resources: &Resources, history: &[Message], text: &str) -> Result<Prompt> {
        let said = history.iter().cloned().chain([Message::new(Role::User, text)]);
        let mark = |message: Message| match message.role {
            Role::User => Message::new(Role::User, self.marker.to_owned() + &message.content),
            _ => message,
        };
        let messages: Vec<_> = self.messages.iter().cloned().chain(said.map(mark)).collect();
        let tokens = resources.template.encode(&resources.tokenizer, &messages)?;
        let shared = common_len(&self.tokens, &tokens).min(tokens.len() - 1);
        let adapter = resources.model.adapter_for(AdapterTask::Chat);
        Ok(Prompt { tokens, shared, adapter, has_own_system: self.has_own_system })
    }

    /// The tokens that every prompt shares whose message follows `history` and begins with
    /// `preface`.
    pub fn prompt_start(
        &self,
        resources: &Resources,
        history: &[Message],
        preface: &str,
    ) -> Result<Prompt> {
        let mut prompt = self.prompt(resources, history, &format!("{preface}a"))?;
        let len = prompt.tokens.len().saturating_sub(self.tail_tokens);
        prompt.tokens.truncate(len.max(prompt.shared));
        Ok(prompt)
    }
}

impl Prompt {
    /// The prompt for messages in the chat template's own JSON form, which may hold tool calls and
    /// their results.
    pub fn with_tools(
        resources: &Resources,
        system: Option<Value>,
        messages: Vec<Value>,
        tools: &[Value],
    ) -> Result<Self> {
        resources.require_output_head("chat")?;
        let encode = |messages: Vec<Value>| {
            let messages = system.iter().cloned().chain(messages).collect();
            resources.template.encode_with_tools(&resources.tokenizer, messages, tools.to_vec())
        };
        let render_with = |text: &str| encode(vec![json!({ "role": "user", "content": text })]);
        let (mut prefix, tokens) = (render_with("a")?, encode(messages)?);
        prefix.truncate(common_len(&prefix, &render_with("b")?));
        let shared = common_len(&prefix, &tokens).min(tokens.len() - 1);
        let adapter = resources.model.adapter_for(AdapterTask::Chat);
        Ok(Self { tokens, shared, adapter, has_own_system: true })
    }

    /// Where the header of the user's last turn starts.
    pub fn last_turn(&self) -> usize {
        let header = &self.shared()[self.first_turn()..];
        let found = self.tokens.windows(HEADER_TOKENS).rposition(|run| run == header);
        found.unwrap_or(self.first_turn())
    }

    fn first_turn(&self) -> usize {
        self.shared.saturating_sub(HEADER_TOKENS)
    }

    pub fn has_history(&self) -> bool {
        self.last_turn() > self.first_turn()
    }

    /// This prompt with the system prompt of `prefix` before its last turn. With no history, that
    /// takes the place of its own.
    pub fn instructed(&self, prefix: &ChatPrefix) -> Self {
        let turn = self.last_turn();
        let (before, shared) = match self.has_history() {
            true => (&self.tokens[..turn], self.shared),
            false => (&[][..], prefix.tokens.len()),
        };
        let message = &self.tokens[turn + HEADER_TOKENS.min(self.shared)..];
        Self { tokens: [before, &prefix.tokens, message].concat(), shared, ..*self }
    }

    pub fn shared(&self) -> &[u32] {
        &self.tokens[..self.shared]
    }

    /// Returns a cache that holds at least the turns before the last one.
    pub async fn before_last_turn(&self, call: &CallHandle, earlier: Option<KvCache>) -> KvCache {
        let (cache, _) = self.resume(call, earlier).await;
        match self.tokens.get(cache.len()..self.last_turn()) {
            Some(unseen @ [_, ..]) => {
                call.run(Span::new(cache, unseen.to_vec(), Readout::Nothing)).await.cache
            }
            _ => cache,
        }
    }

    /// Returns a cache with the start of this prompt, never its last token, and how many tokens
    /// were cached already. It reuses `earlier` if that covers the shared prefix, and the prefix
    /// cache if not.
    pub async fn resume(&self, call: &CallHandle, earlier: Option<KvCache>) -> (KvCache, usize) {
        if let Some(mut cache) = earlier.filter(|cache| cache.adapter() == self.adapter) {
            let common = cache.common_len(&self.tokens).min(self.tokens.len() - 1);
            if common >= self.shared {
                cache.truncate(common);
                return (cache, common);
            }
        }
        call.chat_prefix(self.shared(), self.adapter).await
    }
}
