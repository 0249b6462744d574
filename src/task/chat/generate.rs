//! One attempt at a reply: feed the prompt, then sample until a stop rule fires.

use crate::model::{KvCache, Read, Span};
use crate::options::CallOptions;
use crate::task::{Event, FinishReason, Job};
use crate::text::{ReplyText, Sampler, Sampling, is_looping};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    Empty,
    Garbled,
    NotFinite,
    Loop,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Empty => "was empty",
            Self::Garbled => "was garbled",
            Self::NotFinite => "had logits that are not finite",
            Self::Loop => "went in a loop",
        })
    }
}

pub(super) struct Attempt<'a> {
    pub sampling: Sampling,
    pub max_tokens: usize,
    /// A retry may not end before it has said something.
    pub is_retry: bool,
    pub options: &'a CallOptions,
}

pub(super) struct Outcome {
    pub text: String,
    pub tokens: usize,
    pub finish_reason: FinishReason,
    pub fault: Option<Fault>,
    pub streamed: bool,
    pub cache: KvCache,
}

impl Attempt<'_> {
    /// `cache` holds the start of `prompt`.
    pub async fn generate(&self, job: &Job, cache: KvCache, prompt: &[u32]) -> Outcome {
        let tokenizer = &job.resources.tokenizer;
        let (mut sampler, mut text) =
            (Sampler::new(self.sampling), ReplyText::new(&self.options.stop));
        let (mut tokens, mut streamed) = (Vec::new(), false);
        let mut show = |piece: &str| {
            if self.options.stream && !piece.is_empty() {
                job.emit(Event::Text { id: job.id, text: piece.to_owned() });
                streamed = true;
            }
        };

        let unseen = prompt[cache.len()..].to_vec();
        let mut span = Span::new(cache, unseen, Read::Logits);
        let ending = loop {
            span = job.run(span).await;
            let may_end = !(self.is_retry && text.is_blank());
            let allowed = |token| {
                if tokenizer.is_end(token) { may_end } else { !tokenizer.bytes(token).is_empty() }
            };
            let Some(token) = sampler.sample(&span.output, allowed) else {
                break Err(Fault::NotFinite);
            };
            job.tally().first_token_ms.get_or_insert_with(|| job.elapsed_ms());
            if tokenizer.is_end(token) {
                break if text.is_blank() { Err(Fault::Empty) } else { Ok(FinishReason::Stop) };
            }
            tokens.push(token);
            text.push(tokenizer.bytes(token));
            if text.is_stopped() {
                break Ok(FinishReason::Stop);
            } else if text.is_garbled() {
                break Err(Fault::Garbled);
            } else if is_looping(&tokens) {
                break Err(Fault::Loop);
            } else if tokens.len() == self.max_tokens {
                break Ok(FinishReason::Length);
            }
            show(text.release(false));
            span.follow_with(token);
        };

        let rest = text.release(true).to_owned();
        if self.options.stream && !rest.is_empty() && (streamed || ending.is_ok()) {
            job.emit(Event::Text { id: job.id, text: rest });
        }
        Outcome {
            text: text.into_text(),
            tokens: tokens.len(),
            finish_reason: ending.unwrap_or(FinishReason::Length),
            fault: ending.err(),
            streamed,
            cache: span.cache,
        }
    }
}
