//! OpenAI's embeddings route, on the encoder that search uses.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use emochat_engine::openai::Embeddings;
use serde_json::Value;

use super::state::Server;
use super::wire::JsonBody;
use crate::failure::Result;

/// A disconnect drops this future, so no text after the current one is embedded.
pub async fn create(
    State(server): State<Arc<Server>>,
    JsonBody(fields): JsonBody,
) -> Result<Json<Value>> {
    let mut embeddings = Embeddings::read(fields)?;
    while let Some(text) = embeddings.next_text() {
        let embedded = server.embedder.embed(text.to_owned()).await?;
        embeddings.push(embedded)?;
    }
    Ok(Json(embeddings.body(&server.embedder.model)))
}
