//! Refuses requests that lack the server's key.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use crate::failure::Failure;

/// The key's hash. The time that comparing hashes takes says nothing about the key.
#[derive(Clone, PartialEq)]
pub struct ApiKey([u8; 32]);

impl ApiKey {
    /// An empty key is most likely a variable that was not set, so it does not turn the check off.
    pub fn parse(key: &str) -> Result<Self, String> {
        match key.trim() {
            "" => Err("it is empty. Leave out --api-key and EMOCHAT_API_KEY to need no key".into()),
            key => Ok(Self::of(key.as_bytes())),
        }
    }

    fn of(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }

    pub fn protect(self, router: Router) -> Router {
        router.layer(middleware::from_fn_with_state(self, refuse_without_key))
    }
}

async fn refuse_without_key(State(key): State<ApiKey>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.as_bytes().split_at_checked("Bearer ".len())?;
        scheme.eq_ignore_ascii_case(b"Bearer ").then(|| ApiKey::of(token.trim_ascii()))
    });
    // A load balancer's probe has no key.
    if given == Some(key) || request.uri().path() == "/health" {
        return next.run(request).await;
    }
    let message = "The key is missing or wrong. Send the server's --api-key as \"Authorization: Bearer KEY\".";
    ([(header::WWW_AUTHENTICATE, "Bearer")], Failure::new("invalid_api_key", message))
        .into_response()
}
