//! The server's own endpoints.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Method, Uri, header};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use emochat_engine::openai::{Api, Fields};
use emochat_engine::{CallOptions, Route, Task};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api_key::ApiKey;
use super::guard::Guard;
use super::state::Server;
use super::wire::JsonBody;
use super::worker::has_labels;
use super::{embeddings, openai, prometheus, sessions, unread_body};
use crate::failure::{Failure, Result};

pub fn router(server: Arc<Server>, guard: Guard, key: Option<ApiKey>) -> Router {
    let routes = Router::new()
        .route("/emo", labelling("text", Task::Emo))
        .route("/emo/batch", labelling("texts", Task::EmoBatch))
        .route("/ask", labelling("text", Task::Ask))
        .route("/both", labelling("text", Task::Both))
        .route("/chat", endpoint("text", Task::Chat))
        .route("/aspects", endpoint("text", Task::Aspects))
        .route("/aspects/batch", endpoint("texts", Task::AspectsBatch))
        .route("/themes", endpoint("texts", Task::Themes))
        .route("/route", post(route))
        .route("/sessions/{id}", get(sessions::export).put(sessions::start).delete(sessions::close))
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .route("/v1/models", get(openai::models))
        .route("/v1/models/{*id}", get(openai::model))
        .route("/v1/chat/completions", openai::endpoint(Api::ChatCompletions))
        .route("/v1/responses", openai::endpoint(Api::Responses))
        .route("/v1/embeddings", post(embeddings::create))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .with_state(server);
    // The guard is outside, since a browser's preflight has no key.
    let routes = key.into_iter().fold(routes, |routes, key| key.protect(routes));
    guard.protect(routes).layer(middleware::from_fn(unread_body::discard))
}

/// An endpoint whose task may give a label, from the body's `field` and its options.
fn labelling<T: DeserializeOwned + 'static>(
    field: &'static str,
    task: fn(T) -> Task,
) -> MethodRouter<Arc<Server>> {
    post(move |State(server): State<Arc<Server>>, JsonBody(mut fields): JsonBody| async move {
        let task = task(fields.required(field)?);
        let mut options = call_options(fields)?;
        if !has_labels(&options) {
            let CallOptions { labels, examples, classifier, .. } = server.default_labels.clone();
            (options.labels, options.examples, options.classifier) = (labels, examples, classifier);
        }
        server.worker.submit(task, options).await?.output().await.map(Json)
    })
}

/// An endpoint whose task takes none of the server's labels.
fn endpoint<T: DeserializeOwned + 'static>(
    field: &'static str,
    task: fn(T) -> Task,
) -> MethodRouter<Arc<Server>> {
    post(move |State(server): State<Arc<Server>>, JsonBody(mut fields): JsonBody| async move {
        let task = task(fields.required(field)?);
        server.worker.submit(task, call_options(fields)?).await?.output().await.map(Json)
    })
}

fn call_options(fields: Fields) -> Result<CallOptions> {
    let options: CallOptions = fields.into_options()?;
    if options.stream {
        return Err(Failure::new(
            "invalid_option",
            "This endpoint does not stream. Use /v1/chat/completions.",
        ));
    }
    Ok(options)
}

async fn route(
    State(server): State<Arc<Server>>,
    JsonBody(mut fields): JsonBody,
) -> Result<Json<Route>> {
    let text: String = fields.required("text")?;
    server.worker.call(move |engine| engine.route(&text)).await.map(Json)
}

/// Does not wait for the engine, so a busy server still passes. One whose engine died has exited.
async fn health(State(server): State<Arc<Server>>) -> Json<Value> {
    let mut body = json!(server.worker.info);
    body["status"] = "ok".into();
    Json(body)
}

async fn metrics(State(server): State<Arc<Server>>) -> Result<impl IntoResponse> {
    let metrics = server.worker.call(|engine| Ok(engine.metrics())).await?;
    Ok((
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        prometheus::render(&metrics),
    ))
}

async fn not_found(uri: Uri) -> Failure {
    let known = "POST /emo, /aspects, /themes, /chat, /ask, /both, /route or /v1/chat/completions, or GET /health";
    Failure::new("not_found", format!("There is nothing at {}. Try {known}.", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Failure {
    Failure::new(
        "method_not_allowed",
        format!("{} does not take {method}. See the Allow header.", uri.path()),
    )
}
