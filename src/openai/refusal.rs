//! A failure as an HTTP status and body.

use emochat_core::Error;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Refusal {
    /// The wire name of an `ErrorCode`, or one of the server's own.
    pub code: String,
    pub message: String,
    /// The field at fault.
    pub param: Option<String>,
}

pub fn status_of(code: &str) -> u16 {
    match code {
        "invalid_api_key" => 401,
        "forbidden" => 403,
        "not_found" | "unknown_session" => 404,
        "method_not_allowed" => 405,
        "request_timeout" => 408,
        "session_expired" => 410,
        "input_too_large" => 413,
        "queue_full" => 429,
        "bad_output" | "download_failed" | "engine_stopped" | "invalid_model" | "io" => 500,
        "deadline_exceeded" => 504,
        _ => 400,
    }
}

/// Whether a client should not send the request again, though its status invites that. The answer
/// is the header `x-should-retry: false`.
pub fn is_final(status: u16) -> bool {
    // The deadline was the caller's own.
    status == status_of("deadline_exceeded")
}

impl Refusal {
    pub fn new(code: &str, message: impl Into<String>, param: Option<&str>) -> Self {
        Self { code: code.into(), message: message.into(), param: param.map(String::from) }
    }

    pub fn status(&self) -> u16 {
        status_of(&self.code)
    }

    pub fn body(&self) -> Value {
        let kind = match self.status() {
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let (message, param) = match self.code.as_str() {
            // LangChain knows an overflow by these words.
            "context_overflow" => {
                (format!("context_length_exceeded: {}", self.message), Some("messages"))
            }
            "out_of_tokens" => (self.message.clone(), Some("max_tokens")),
            _ => (self.message.clone(), self.param.as_deref()),
        };
        json!({ "error": { "code": self.code, "message": message, "type": kind, "param": param } })
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(json!(error.code()).as_str().unwrap_or_default(), error.to_string(), None)
    }
}
