//! A conversation as tokens, and the part of them that other calls share.

use crate::error::Result;
use crate::model::KvCache;
use crate::options::Language;
use crate::task::{Job, Resources, shared_prompt};
use crate::text::{Message, Role};

/// Without it a model that mostly read English answers Chinese in English.
const CHINESE_SYSTEM: &str = "你是一个乐于助人的助手，请用中文简洁地回答。";

pub(crate) struct Prompt {
    pub tokens: Vec<u32>,
    /// How many tokens come before anything that this conversation said.
    shared: usize,
}

impl Prompt {
    /// With no system prompt from the call, the history or the engine, the template's own applies.
    pub fn new(
        resources: &Resources,
        system: Option<&str>,
        history: &[Message],
        text: &str,
    ) -> Result<Self> {
        resources.require_output_head("chat")?;
        let options = &resources.options;
        let (system, history) = match (system, history) {
            (None, [Message { role: Role::System, content }, rest @ ..]) => {
                (Some(content.as_str()), rest)
            }
            _ => (system.or(options.system.as_deref()), history),
        };
        if options.shared_prefix {
            let opening = shared_prompt::opening(options.language, system);
            return Self::marked(resources, opening, shared_prompt::CHAT, history, text);
        }
        let system = system.or((options.language == Language::Zh).then_some(CHINESE_SYSTEM));
        let opening = system.map(|system| Message::new(Role::System, system));
        Self::marked(resources, opening.into_iter().collect(), "", history, text)
    }

    /// `opening`, `history` and `text`, with `marker` before each user message after the opening.
    pub(in crate::task) fn marked(
        resources: &Resources,
        opening: Vec<Message>,
        marker: &str,
        history: &[Message],
        text: &str,
    ) -> Result<Self> {
        let encode = |messages: &[Message]| {
            resources.template.encode(&resources.tokenizer, &[&opening, messages].concat())
        };
        let said = history.iter().cloned().chain([Message::new(Role::User, text)]);
        let mark = |message: Message| match message.role {
            Role::User => Message::new(Role::User, marker.to_owned() + &message.content),
            _ => message,
        };
        let tokens = encode(&said.map(mark).collect::<Vec<_>>())?;

        // A template does not say where its opening ends, but two different messages show it.
        let mut shared = tokens.len() - 1;
        for probe in ["a", "b"] {
            let probe = encode(&[Message::new(Role::User, probe)])?;
            shared = shared.min(probe.iter().zip(&tokens).take_while(|(a, b)| a == b).count());
        }
        Ok(Self { tokens, shared })
    }

    pub fn shared(&self) -> &[u32] {
        &self.tokens[..self.shared]
    }

    /// A cache to go on from, short of at least the last token, and how much of it was there already.
    pub async fn resume(&self, job: &Job, earlier: Option<KvCache>) -> (KvCache, usize) {
        if let Some(mut cache) = earlier {
            let common = cache.common_len(&self.tokens).min(self.tokens.len() - 1);
            if common >= self.shared {
                cache.truncate(common);
                return (cache, common);
            }
        }
        job.resources.prefixes.get(job, self.shared(), job.resources.model.config.layers).await
    }
}
