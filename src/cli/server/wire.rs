//! JSON in and out: bounded bodies, and failures as responses.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use emochat_core::limits::{BODY_BYTES, BODY_SECONDS};
use emochat_engine::openai::{Fields, Refusal, is_final, status_of};
use futures_util::StreamExt;

use crate::failure::{Failure, Result};

/// OpenAI's clients heed this header before a status.
pub const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

/// A request's JSON body. The content type is ignored, so that `curl -d` works.
pub struct JsonBody(pub Fields);

impl<S: Sync> FromRequest<S> for JsonBody {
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
        Ok(Self(Fields::parse(bytes.map_err(late)??)?))
    }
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

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(status_of(&self.code)).unwrap_or(StatusCode::BAD_REQUEST);
        let mut response = (status, Json(Refusal::from(self).body())).into_response();
        if status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if is_final(status.as_u16()) {
            response.headers_mut().insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        response
    }
}
