//! The decode loop: it prefills a prompt, then samples until the reply ends or goes wrong.

use super::call::CallHandle;
use super::constraint::Constraint;
use super::lookahead::Lookahead;
use super::output::{Event, FinishReason};
use crate::model::KvCache;
use crate::text::{ReplyText, Sampler, Sampling, is_looping};

/// What was wrong with a reply that the loop gave up on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    Empty,
    Garbled,
    NotFinite,
    Loop,
    /// The chat adapter has left the reply to the plain model.
    HandedOver,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Empty => "was empty",
            Self::Garbled => "was garbled",
            Self::NotFinite => "had logits that are not finite",
            Self::Loop => "went in a loop",
            Self::HandedOver => "was handed over",
        })
    }
}

pub(crate) struct Decoder<'a> {
    pub sampling: Sampling,
    pub max_tokens: usize,
    pub stop: &'a [String],
    /// Whether to emit the text as it grows.
    pub stream: bool,
    pub early_end: EarlyEnd,
}

/// What to make of an end token before the reply has any text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EarlyEnd {
    IsFault,
    Forbidden,
    /// If it is the likeliest first token, the reply is handed over. Otherwise it is forbidden.
    HandsOver,
}

pub(crate) struct Decoded {
    pub text: String,
    pub tokens: Vec<u32>,
    pub finish_reason: FinishReason,
    pub fault: Option<Fault>,
    /// Whether text was emitted before the end, and so cannot be taken back.
    pub streamed: bool,
    /// The time from submission to the first token.
    first_token_ms: Option<f64>,
    pub cache: KvCache,
}

impl Decoded {
    /// Adds this to the call's stats. If the call decodes several times, the first one's time to
    /// its first token counts.
    pub fn add_to_stats(&self, call: &CallHandle) {
        let mut stats = call.stats();
        stats.first_token_ms = stats.first_token_ms.or(self.first_token_ms);
        stats.tokens += self.tokens.len();
    }
}

impl Decoder<'_> {
    /// Generates a reply to `prompt`. `cache` holds the start of the prompt.
    pub async fn decode<C: Constraint>(
        &self,
        call: &CallHandle,
        cache: KvCache,
        prompt: &[u32],
        constraint: &mut C,
    ) -> Decoded {
        let tokenizer = &call.resources.tokenizer;
        let (mut sampler, mut text) = (Sampler::new(self.sampling), ReplyText::new(self.stop));
        let (mut tokens, mut streamed, mut first_token_ms) = (Vec::new(), false, None);
        let emit = |piece: &str| {
            let shown = self.stream && !piece.is_empty();
            if shown {
                call.emit(Event::Text { id: call.id, text: piece.to_owned() });
            }
            shown
        };

        let mut model = Lookahead::new(cache, prompt, call.resources.options.speculate);
        let mut is_handed_over = false;
        if self.early_end == EarlyEnd::HandsOver {
            model = model.catch_up(call, 0).await;
            let first = Sampler::likeliest(model.logits());
            is_handed_over = first.is_some_and(|first| tokenizer.is_end(first));
        }
        let ending = loop {
            if is_handed_over {
                break Err(Fault::HandedOver);
            }
            // Forced tokens are queued, and go through the model together in a later pass.
            let mut token = constraint.forced();
            if token.is_none() {
                // `room` limits the draft. The first token gets none, so that it comes sooner, and
                // the last token is never fed.
                let room = if tokens.is_empty() { 0 } else { self.max_tokens - tokens.len() - 1 };
                model = model.catch_up(call, room).await;
                text.take_back(constraint.consider(model.logits()));
                let may_end = self.early_end == EarlyEnd::IsFault || !text.is_blank();
                let allowed = |token| match tokenizer.bytes(token) {
                    _ if tokenizer.is_end(token) => may_end && constraint.allows(token, &[]),
                    bytes => !bytes.is_empty() && constraint.allows(token, bytes),
                };
                token =
                    sampler.sample(model.logits(), allowed).map(|own| constraint.substitute(own));
            }
            let Some(token) = token else { break Err(Fault::NotFinite) };
            first_token_ms.get_or_insert_with(|| call.elapsed_ms());
            if tokenizer.is_end(token) {
                break if text.is_blank() { Err(Fault::Empty) } else { Ok(FinishReason::Stop) };
            }
            tokens.push(token);
            text.push(tokenizer.bytes(token));
            constraint.advance(token, tokenizer.bytes(token));
            if text.is_stopped() || constraint.is_complete() {
                break Ok(FinishReason::Stop);
            } else if !C::REPLACES_GUARDS && text.is_garbled() {
                break Err(Fault::Garbled);
            } else if !C::REPLACES_GUARDS && is_looping(&tokens) {
                break Err(Fault::Loop);
            } else if tokens.len() == self.max_tokens {
                break Ok(FinishReason::Length);
            }
            streamed |= emit(text.release_all_but(constraint.unsettled()));
            model.push(token);
        };

        if streamed || ending.is_ok() {
            emit(text.release(true));
        }
        Decoded {
            text: text.into_text(),
            tokens,
            finish_reason: ending.unwrap_or(FinishReason::Length),
            fault: ending.err(),
            streamed,
            first_token_ms,
            cache: model.into_cache(),
        }
    }
}
