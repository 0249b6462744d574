//! How tasks reach an encoder, which runs inside the task: one pass in each step.

use super::call_state::CallState;
use crate::options::Options;
use crate::text::normal_form;
use emochat_core::Result;
use emochat_encoder::LabelEncoder;
use std::cell::Cell;
use std::rc::Rc;

/// What all calls on an encoder share.
pub(crate) struct EncoderRunner {
    pub encoder: LabelEncoder,
    pub options: Rc<Options>,
    /// The texts and tokens of this step's pass, once it has had one. The engine takes them.
    pub pass: Cell<Option<(usize, usize)>>,
}

impl EncoderRunner {
    pub fn tokenize(&self, text: &str) -> Vec<u32> {
        self.encoder.tokenize(&normal_form::plain(text))
    }

    /// Each passage's tokens, as many as the encoder can read.
    pub fn tokens_of(&self, passages: &[&str]) -> Vec<Vec<u32>> {
        let tokens = |passage: &&str| {
            // Only a few rare ligatures can give a passage so many.
            let mut tokens = self.tokenize(passage);
            tokens.truncate(LabelEncoder::MOST_TOKENS);
            tokens
        };
        passages.iter().map(tokens).collect()
    }

    /// Groups texts into passes, in their order.
    pub fn batches<'a>(&self, texts: &'a [Vec<u32>]) -> impl Iterator<Item = Vec<&'a [u32]>> {
        let (mut texts, room) = (texts.iter().peekable(), self.options.batch_tokens);
        std::iter::from_fn(move || {
            let first = texts.next()?;
            let (mut batch, mut tokens) = (vec![first.as_slice()], first.len());
            while let Some(next) = texts.next_if(|next| tokens + next.len() <= room) {
                tokens += next.len();
                batch.push(next);
            }
            Some(batch)
        })
    }

    /// Await this before each pass. It waits for the next step if this one has had a pass.
    pub async fn begin_pass(&self, call: &CallState, texts: usize, tokens: usize) {
        if self.pass.get().is_some() {
            call.yield_step().await;
        }
        self.pass.set(Some((texts, tokens)));
    }

    /// The mean of each text's last states, with the adapter for labels or without it.
    pub async fn mean_states(
        &self,
        call: &CallState,
        texts: &[Vec<u32>],
        adapted: bool,
    ) -> Result<Vec<Vec<f32>>> {
        let mut states = Vec::new();
        for batch in self.batches(texts) {
            self.begin_pass(call, batch.len(), batch.iter().map(|text| text.len()).sum()).await;
            states.extend(self.encoder.mean_states(&batch, adapted)?);
        }
        Ok(states)
    }
}
