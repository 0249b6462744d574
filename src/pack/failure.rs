//! The wording that packing's errors share.

use std::fmt::Display;
use std::path::Path;

use crate::{Error, ErrorCode};

pub(super) fn damaged(problem: impl Display) -> Error {
    let message = format!("The model is damaged: {problem}. Download or export it again.");
    Error::new(ErrorCode::InvalidModel, message)
}

pub(super) fn unsupported(feature: impl Display) -> Error {
    let message = format!(
        "emochat does not support {feature}. Choose a SmolLM2, Qwen1.5, Qwen2, Qwen2.5 or Qwen3 \
         chat model, or one built like them."
    );
    Error::new(ErrorCode::UnsupportedModel, message)
}

pub(super) fn cannot<'a>(action: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
    move |error| {
        let message = format!("Cannot {action} {}: {error}.", path.display());
        Error::new(ErrorCode::Io, message)
    }
}
