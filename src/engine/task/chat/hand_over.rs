//! Passes a request from the chat adapter to the plain model.
//!
//! The adapter is small, and knows conversation. The plain model is better at explaining, listing
//! and rewriting. So our adapter is trained to end its reply at once when it meets such a request.

use crate::inference::{CHINESE_SYSTEM, ChatPrefix, Prompt, Reply, Resources};
use crate::model::KvCache;
use emochat_core::{Language, Result};

/// Under its own system prompt, plain Granite often says only that it is an AI language model.
const DIRECT_SYSTEM: &str = "Answer the request directly and briefly.";
/// A longer message is nearly always a text to work on, and not worth reading twice.
const LONGEST_MESSAGE_TOKENS: usize = 256;

pub(super) enum Attempt {
    /// The cache is the one that the reply ended on. A fallback has none.
    Replied(Reply, Option<KvCache>),
    /// The cache holds the prompt, as the adapter read it.
    HandedOver(KvCache),
}

/// Whether the message goes to the plain model without the adapter reading it first.
pub(super) fn skips_adapter(prompt: &Prompt) -> bool {
    !prompt.has_own_system && prompt.tokens.len() - prompt.last_turn() > LONGEST_MESSAGE_TOKENS
}

/// The plain model's prompt for the request `text`, and the cache to go on from.
///
/// Earlier turns keep the keys and values in `adapted`. Reading them all again would make a request
/// in a session wait for seconds.
pub(super) fn for_plain_model(
    resources: &Resources,
    prompt: &Prompt,
    text: &str,
    adapted: KvCache,
) -> Result<(Prompt, Option<KvCache>)> {
    let system = match Language::of(text) {
        Some(Language::Zh) => CHINESE_SYSTEM,
        _ => DIRECT_SYSTEM,
    };
    let instructed = prompt.instructed(&ChatPrefix::for_chat(resources, Some(system))?);
    let fits = instructed.tokens.len() < resources.context_tokens();
    let mut plain = if fits && !prompt.has_own_system { instructed } else { prompt.clone() };
    plain.adapter = None;
    let history = prompt.has_history().then(|| adapted.continued_plain(prompt.last_turn()));
    Ok((plain, history))
}
