//! What themes ask of the encoder: a text's sentiment, and its meaning.

use super::space::normalised;
use crate::inference::{CallState, EncoderRunner};
use emochat_core::Result;

/// Texts that are read between two reports of progress.
pub(super) const WINDOW: usize = 16;

pub(crate) struct Reader<'a, Label> {
    pub call: &'a CallState,
    pub runner: &'a EncoderRunner,
    /// Gives the sentiment of each of a few texts. The queue brings it, as no task uses another.
    pub sentiments: Label,
}

impl<Label> Reader<'_, Label> {
    /// Each text's embedding, of length 1. The adapter for labels would blur the topics.
    pub(super) async fn meanings(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let tokens = self.runner.tokens_of(texts);
        let states = self.runner.mean_states(self.call, &tokens, false).await?;
        Ok(states.into_iter().map(normalised).collect())
    }
}
