//! The sampling settings for one reply.

use crate::inference::decode::EarlyEnd;
use crate::inference::{CallHandle, Prompt};
use crate::options::CallOptions;
use crate::text::Sampling;
use emochat_core::{Result, ensure};

pub(crate) const MAX_TOKENS: usize = 256;
/// The default limit for JSON. Truncated JSON is useless, so it gets more room than prose.
const JSON_TOKENS: usize = 1024;

pub(super) struct ReplySettings {
    pub sampling: Sampling,
    pub max_tokens: usize,
    pub early_end: EarlyEnd,
}

pub(crate) fn max_tokens(options: &CallOptions) -> usize {
    options.max_tokens.unwrap_or(if options.schema.is_some() { JSON_TOKENS } else { MAX_TOKENS })
}

impl ReplySettings {
    pub fn new(call: &CallHandle, prompt: &Prompt, options: &CallOptions) -> Result<Self> {
        let resources = &call.resources;
        let (context, prompt_tokens) = (resources.context_tokens(), prompt.tokens.len());
        ensure!(
            prompt_tokens < context,
            ContextOverflow,
            "The prompt has {prompt_tokens} tokens, and the context holds {context} with the reply. Shorten it, or raise the context tokens option."
        );
        let defaults = resources.model.config.sampling;
        let sampling = Sampling {
            temperature: options.temperature.unwrap_or(defaults.temperature),
            top_p: options.top_p.unwrap_or(defaults.top_p),
            top_k: options.top_k.unwrap_or(defaults.top_k),
            presence_penalty: options.presence_penalty.unwrap_or(defaults.presence_penalty),
            frequency_penalty: options.frequency_penalty.unwrap_or(0.0),
            seed: options.seed.unwrap_or_else(|| resources.fresh_seed()),
        };
        let max_tokens = max_tokens(options).min(context - prompt_tokens);
        let may_hand_over = prompt.adapter.is_some() && resources.model.config.adapter_hands_over;
        let early_end = if may_hand_over { EarlyEnd::HandsOver } else { EarlyEnd::IsFault };
        Ok(Self { sampling, max_tokens, early_end })
    }
}
