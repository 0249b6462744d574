//! The wording that packing's errors share.

use std::fmt::Display;

use crate::Error;
use crate::error::error;

pub(super) fn damaged(problem: impl Display) -> Error {
    error!(InvalidModel, "The model is damaged: {problem}. Download or export it again.")
}

pub(super) fn unsupported(feature: impl Display) -> Error {
    error!(
        UnsupportedModel,
        "emochat does not support {feature}. Choose a SmolLM2, Qwen1.5, Qwen2, Qwen2.5 or Qwen3 \
         chat model, or one built like them."
    )
}
