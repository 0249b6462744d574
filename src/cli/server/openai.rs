//! OpenAI's models, chat completions and responses over HTTP. `emochat_engine::openai` says what goes in and out.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use emochat_engine::Event;
use emochat_engine::openai::{self, Api, Completion, Fields, Frame, Refusal};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::state::Server;
use super::wire::JsonBody;
use super::worker::Events;
use crate::failure::Result;

pub async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    Json(openai::models(&server.worker.info.model))
}

pub async fn model(State(server): State<Arc<Server>>) -> Json<Value> {
    Json(openai::model(&server.worker.info.model))
}

pub fn endpoint(api: Api) -> MethodRouter<Arc<Server>> {
    post(move |State(server), JsonBody(fields)| answer(api, server, fields))
}

async fn answer(api: Api, server: Arc<Server>, fields: Fields) -> Result<Response> {
    let created = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
    let (id, model) = (RandomState::new().hash_one(()), server.worker.info.model.clone());
    let (task, options, mut completion) = Completion::read(api, fields, id, created, model)?;
    let streams = options.stream;
    let mut events = server.worker.submit(task, options).await?;
    if !streams {
        return Ok(Json(completion.whole(&events.output().await?)).into_response());
    }
    // Wait for the first event, since until the response starts a failure can still set the HTTP
    // status.
    let first = events.next().await?;
    Ok(stream_of(completion, first, events))
}

fn stream_of(mut completion: Completion, first: Event, events: Events) -> Response {
    let events = stream::unfold(Some((Some(first), events)), |state| async {
        let (held, mut events) = state?;
        let event = match held {
            Some(event) => Ok(event),
            None => events.next().await,
        };
        let is_last = matches!(event, Ok(Event::Done { .. }) | Err(_));
        Some((event, (!is_last).then_some((None, events))))
    });
    let frames = events.flat_map(move |event| {
        stream::iter(completion.frames(event.as_ref().map_err(|own| Refusal::from(own.clone()))))
    });
    let frames = frames.map(|Frame { name, data }| {
        let event = name.into_iter().fold(sse::Event::default(), sse::Event::event);
        Ok::<_, Infallible>(event.data(data))
    });
    Sse::new(frames).keep_alive(KeepAlive::default()).into_response()
}
