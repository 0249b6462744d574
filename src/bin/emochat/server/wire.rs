//! JSON in and out: bounded bodies, and failures as responses.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use emochat::limits::{BODY_BYTES, BODY_SECONDS};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Result};

/// The fields of a request's JSON object. Its content type is not looked at, so `curl -d` works.
pub struct Fields(pub Map<String, Value>);

impl<S: Sync> FromRequest<S> for Fields {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes =
            tokio::time::timeout(Duration::from_secs(BODY_SECONDS), read_body(request)).await;
        let late = |_| {
            Failure::new(
                "request_timeout",
                format!("The body took over {BODY_SECONDS} s. Send it again."),
            )
        };
        serde_json::from_slice(&replace_lone_surrogates(bytes.map_err(late)??)).map(Self).map_err(
            |error| {
                Failure::new(
                    "invalid_input",
                    format!(r#"The body must be a JSON object such as {{"text": "…"}}: {error}"#),
                )
            },
        )
    }
}

/// A text that JavaScript cut inside an emoji has an escape that is no character, which serde
/// refuses. It becomes U+FFFD, as it does in the browser.
fn replace_lone_surrogates(mut json: Vec<u8>) -> Vec<u8> {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match unit_at(&json, at) {
            Some(0xd800..0xdc00) if matches!(unit_at(&json, at + 6), Some(0xdc00..0xe000)) => 12,
            Some(0xd800..0xe000) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ => 1 + usize::from(json[at] == b'\\'),
        };
    }
    json
}

async fn read_body(request: Request) -> Result<Vec<u8>> {
    let too_large = || {
        Failure::new(
            "input_too_large",
            format!("The body is over {} MiB. Send less at a time.", BODY_BYTES >> 20),
        )
    };
    let length = request.headers().get(header::CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length.is_some_and(|length| length > BODY_BYTES as u64) {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| {
            Failure::new("invalid_input", format!("The body was cut off: {error}"))
        })?;
        if bytes.len() + chunk.len() > BODY_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

impl Fields {
    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let missing = || {
            Failure::new("invalid_input", format!("The body has no \"{name}\". Add that field."))
        };
        self.take(name, "invalid_input")?.ok_or_else(missing)
    }

    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.take(name, "invalid_option")
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str, code: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name).unwrap_or_default();
        serde_json::from_value(value)
            .map_err(|error| Failure::new(code, format!("\"{name}\" is wrong: {error}")))
    }

    /// The remaining fields as options, where null stands for a field left out.
    pub fn into_options<T: DeserializeOwned>(mut self) -> Result<T> {
        self.0.retain(|_, value| !value.is_null());
        Ok(emochat::options_from_json(&Value::Object(self.0))?)
    }
}

impl Failure {
    fn status(&self) -> StatusCode {
        match self.code.as_str() {
            "forbidden" => StatusCode::FORBIDDEN,
            "not_found" | "unknown_session" => StatusCode::NOT_FOUND,
            "method_not_allowed" => StatusCode::METHOD_NOT_ALLOWED,
            "request_timeout" => StatusCode::REQUEST_TIMEOUT,
            "input_too_large" => StatusCode::PAYLOAD_TOO_LARGE,
            "queue_full" => StatusCode::TOO_MANY_REQUESTS,
            "bad_output" | "engine_stopped" | "invalid_model" | "io" => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            "deadline_exceeded" => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status(), Json(json!({ "error": self }))).into_response();
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
