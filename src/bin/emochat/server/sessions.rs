//! Sessions by name: `/sessions/ID`, and the start of one at its first turn.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use emochat::{CallOptions, Engine, ErrorCode, SessionOptions, Task};
use serde_json::Value;

use super::Server;
use super::wire::Fields;
use crate::failure::{Failure, Result};

pub struct Id(String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Self(id))
            .map_err(|_| Failure::new("invalid_input", "The session's id is not UTF-8 text."))
    }
}

/// Submits a call. If it names a session that is not open, it starts that with its system prompt.
pub fn submit(engine: &mut Engine, task: Task, options: CallOptions) -> emochat::Result<u32> {
    let Some(id) = options.session.clone() else { return engine.submit(task, options) };
    match engine.submit(task.clone(), options.clone()) {
        Err(error) if error.code() == ErrorCode::UnknownSession => {
            let mut session = SessionOptions::default();
            (session.id, session.system) = (Some(id), options.system.clone());
            engine.open_session(session)?;
            engine.submit(task, options)
        }
        submitted => submitted,
    }
}

pub async fn start(
    State(server): State<Arc<Server>>,
    Id(id): Id,
    fields: Fields,
) -> Result<StatusCode> {
    let mut options = SessionOptions::default();
    if fields.0.contains_key("format") {
        options.from = Some(Value::Object(fields.0).to_string());
    } else {
        options = fields.into_options()?;
    }
    if options.id.take().is_some_and(|other| other != id) {
        return Err(Failure::new("invalid_option", "\"id\" differs from the id in the path."));
    }
    let replace = move |engine: &mut Engine| {
        // A trial under another id, so that a bad body leaves the old conversation as it is.
        let trial = engine.open_session(options.clone())?;
        engine.close_session(&trial);
        engine.close_session(&id);
        options.id = Some(id);
        engine.open_session(options)
    };
    server.worker.call(replace).await.map(|_| StatusCode::NO_CONTENT)
}

pub async fn export(State(server): State<Arc<Server>>, Id(id): Id) -> Result<impl IntoResponse> {
    let saved = server.worker.call(move |engine| engine.export_session(&id)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")], saved))
}

pub async fn close(State(server): State<Arc<Server>>, Id(id): Id) -> Result<StatusCode> {
    let close = move |engine: &mut Engine| {
        engine.close_session(&id);
        Ok(StatusCode::NO_CONTENT)
    };
    server.worker.call(close).await
}
