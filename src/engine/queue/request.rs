//! What a caller can ask for, and the checks that come before the queue.

#![deny(missing_docs)]

use crate::options::{CallOptions, Example, check_aspects};
use emochat_core::limits::{self, check};
use emochat_core::{Result, ensure, error};

/// What a call asks for.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Task {
    /// A label for a text.
    Emo(String),
    /// A label for each text.
    EmoBatch(Vec<String>),
    /// What a text says of each of [`CallOptions::aspects`]. It needs `emo-mini`, like the next two.
    Aspects(String),
    /// The same for each text. A blank one says nothing.
    AspectsBatch(Vec<String>),
    /// What recurs in these texts. A blank one is in no theme.
    Themes(Vec<String>),
    /// A reply to a message.
    Chat(String),
    /// Routes the text, then runs the task it was routed to.
    Ask(String),
    /// The label, then the reply.
    Both(String),
    /// A classifier, fitted on these examples.
    Learn(Vec<Example>),
    /// Prefills the draft of a session's next message, so that the reply starts sooner.
    Prefill(String),
}

fn check_sizes<'a>(texts: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut total = 0;
    for text in texts {
        check(text.len(), limits::TEXT_BYTES, "bytes in one text")?;
        total += text.len();
    }
    check(total, limits::CALL_BYTES, "bytes of text in one call")
}

fn check_texts<'a>(texts: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
    check_sizes(texts.clone())?;
    for (index, text) in texts.enumerate() {
        ensure!(!text.trim().is_empty(), EmptyInput, "The text at index {index} is empty.");
    }
    Ok(())
}

impl Task {
    pub(crate) fn check(&self, options: &CallOptions) -> Result<()> {
        self.check_input()?;
        let is_themes = matches!(self, Self::Themes(_));
        // Left unread, these would let a caller believe that they had an effect.
        let stray = [
            ("aspects", !options.aspects.is_empty() && !self.finds_aspects()),
            ("limit", options.limit.is_some() && !is_themes),
            ("labels", options.labels.is_some() && (is_themes || self.finds_aspects())),
            ("classifier", options.classifier.is_some() && (is_themes || self.finds_aspects())),
        ];
        for (name, is_stray) in stray {
            ensure!(!is_stray, InvalidOption, "This call has no option {name}.");
        }
        if self.finds_aspects() { check_aspects(&options.aspects) } else { Ok(()) }
    }

    fn check_input(&self) -> Result<()> {
        match self {
            Self::Emo(text) | Self::Aspects(text) | Self::Chat(text) | Self::Both(text)
                if text.trim().is_empty() =>
            {
                Err(error!(EmptyInput, "The text is empty."))
            }
            Self::Emo(text)
            | Self::Aspects(text)
            | Self::Chat(text)
            | Self::Both(text)
            | Self::Ask(text)
            | Self::Prefill(text) => check(text.len(), limits::TEXT_BYTES, "bytes in the text"),
            Self::EmoBatch(texts) => {
                check(texts.len(), limits::BATCH_TEXTS, "texts in the batch")?;
                check_texts(texts.iter())
            }
            Self::AspectsBatch(texts) | Self::Themes(texts) => {
                check(texts.len(), limits::BATCH_TEXTS, "texts in the batch")?;
                check_sizes(texts.iter())
            }
            Self::Learn(examples) => {
                check(examples.len(), limits::LEARN_EXAMPLES, "examples to learn from")?;
                check_texts(examples.iter().map(|example| &example.text))
            }
        }
    }

    pub(crate) fn finds_aspects(&self) -> bool {
        matches!(self, Self::Aspects(_) | Self::AspectsBatch(_))
    }

    pub(crate) fn may_chat(&self) -> bool {
        matches!(self, Self::Chat(_) | Self::Ask(_) | Self::Both(_) | Self::Prefill(_))
    }
}
