//! Keeps web pages out unless they are invited.
//!
//! Any page that the user visits can send requests to loopback. Its `Origin` header reveals it. With
//! DNS rebinding it passes as the same origin, but then its `Host` header reveals it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::http::header::{self, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::wire::SHOULD_RETRY;
use crate::failure::Failure;

pub struct Guard {
    /// The allowed host names. It is `None` for a public server, which accepts any name.
    hosts: Option<Vec<String>>,
    origins: Vec<String>,
}

impl Guard {
    pub fn new(on_loopback: bool, hosts: Vec<String>, origins: Vec<String>) -> Self {
        Self { hosts: (on_loopback || !hosts.is_empty()).then_some(hosts), origins }
    }

    /// Puts the guard in front of `router`, with CORS for the invited origins if there are any.
    pub fn protect(self, mut router: Router) -> Router {
        let guard = Arc::new(self);
        if !guard.origins.is_empty() {
            router = router.layer(cors(Arc::clone(&guard)));
        }
        router.layer(middleware::from_fn_with_state(guard, refuse_uninvited))
    }

    fn allows_host(&self, host: &HeaderValue) -> bool {
        let Some(hosts) = &self.hosts else { return true };
        let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
        let name = authority.host().to_ascii_lowercase();
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        let is_listed =
            |host: &String| host.eq_ignore_ascii_case(&name) || host.as_str() == authority;
        is_address
            || name == "localhost"
            || name.ends_with(".localhost")
            || hosts.iter().any(is_listed)
    }

    fn allows_origin(&self, origin: &HeaderValue) -> bool {
        let is_same = |allowed: &str| {
            allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
        };
        self.origins.iter().any(|allowed| allowed == "*" || is_same(allowed))
    }
}

fn cors(guard: Arc<Guard>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| guard.allows_origin(origin)))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .allow_private_network(true)
        .expose_headers([header::RETRY_AFTER, SHOULD_RETRY])
        .max_age(Duration::from_secs(600))
}

/// CORS alone would only hide the response from a page. This keeps its request from running.
async fn refuse_uninvited(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let refuse = |what: &str, value: &HeaderValue| {
        let message = format!(
            "The {what} {value:?} is not allowed. Start the server with --allow-{what} to allow it."
        );
        Failure::new("forbidden", message).into_response()
    };
    if let Some(host) = request.headers().get(header::HOST).filter(|host| !guard.allows_host(host))
    {
        return refuse("host", host);
    }
    if let Some(origin) =
        request.headers().get(header::ORIGIN).filter(|origin| !guard.allows_origin(origin))
    {
        return refuse("origin", origin);
    }
    next.run(request).await
}
