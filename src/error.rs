//! The one error type: a stable code for programs and a message for people.

use serde::Serialize;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    InvalidInput,
    InvalidOption,
    EmptyInput,
    InputTooLarge,
    ContextOverflow,
    InvalidModel,
    UnsupportedModel,
    ModelTooLarge,
    UnsupportedVersion,
    EmoOnlyModel,
    InvalidRules,
    InvalidClassifier,
    ClassifierMismatch,
    InvalidSession,
    UnknownSession,
    InvalidFile,
    QueueFull,
    DeadlineExceeded,
    BadOutput,
    DownloadFailed,
    Io,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Error {
    code: ErrorCode,
    message: String,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }

    pub fn code(&self) -> ErrorCode {
        self.code
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// `error!(InvalidInput, "format {args}")` makes an [`Error`].
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorCode::$code, format!($($message)+))
    };
}

/// `ensure!(condition, InvalidInput, "format {args}")` returns an [`Error`] unless it holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::error::error!($($error)+)),
        }
    };
}

pub(crate) use {ensure, error};
