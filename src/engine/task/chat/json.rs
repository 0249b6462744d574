//! A reply that fits a JSON Schema.

use super::hand_over::Attempt;
use super::settings::ReplySettings;
use crate::inference::decode::{Decoded, Decoder, Fault};
use crate::inference::schema::SchemaConstraint;
use crate::inference::{CallHandle, FinishReason, Prompt, Reply, Source, Usage};
use crate::model::KvCache;
use crate::options::CallOptions;
use emochat_core::{Result, ensure, error};
use serde_json::Value;

/// A larger schema is enforced, but not shown to the model: reading it would take longer than the reply.
const SHOWN_BYTES: usize = 4000;

/// The instruction that shows the model the schema, worded as in the Hermes models' JSON mode.
pub(crate) fn instruction(options: &CallOptions) -> Option<String> {
    let schema = options.schema_text()?.replace(r#","x-quote":true"#, "");
    let opening = "You are a helpful assistant that answers in JSON.";
    Some(match schema.len() {
        ..=SHOWN_BYTES => format!(
            "{opening} Here's the json schema you must adhere to:\n<schema>\n{schema}\n</schema>\n"
        ),
        _ => opening.to_owned(),
    })
}

/// Whether the schema has a list, which a plain model of this size fills even with nothing to say.
pub(super) fn has_list(schema: &str) -> bool {
    schema.contains(r#""array""#)
}

/// The value that `constraint` has followed. Its JSON becomes the text of `decoded`.
pub(super) fn value_of(decoded: &mut Decoded, constraint: SchemaConstraint) -> Result<Value> {
    if let Some(failure) = constraint.failure {
        return Err(failure);
    }
    if let Some(fault) = decoded.fault {
        return Err(error!(BadOutput, "The model's reply {fault}."));
    }
    ensure!(
        decoded.finish_reason == FinishReason::Stop,
        OutOfTokens,
        "The JSON was not finished after {} tokens. Allow more tokens, or bound the schema with maxItems and maxLength.",
        decoded.tokens.len()
    );
    // The decode loop's own text drops U+FFFD, which a schema may count.
    decoded.text = String::from_utf8_lossy(&constraint.text).into_owned();
    serde_json::from_str(&decoded.text)
        .map_err(|cause| error!(BadOutput, "The model's JSON cannot be read: {cause}."))
}

/// Generates a reply that fits the schema, or fails. It has no retry and no fallback.
pub(super) async fn answer(
    call: &CallHandle,
    prompt: &Prompt,
    earlier: Option<KvCache>,
    mut constraint: SchemaConstraint<'_>,
    options: &CallOptions,
) -> Result<Attempt> {
    let ReplySettings { sampling, max_tokens, early_end } =
        ReplySettings::new(call, prompt, options)?;
    let (cache, cached_tokens) = prompt.resume(call, earlier).await;
    let decoder = Decoder { sampling, max_tokens, stop: &[], stream: options.stream, early_end };
    let mut decoded = decoder.decode(call, cache, &prompt.tokens, &mut constraint).await;
    decoded.add_to_stats(call);
    if decoded.fault == Some(Fault::HandedOver) {
        return Ok(Attempt::HandedOver(decoded.cache));
    }
    let value = value_of(&mut decoded, constraint)?;
    let usage = Usage {
        prompt_tokens: prompt.tokens.len(),
        cached_tokens,
        completion_tokens: decoded.tokens.len(),
    };
    let reply = call.finish_reply(decoded.text, FinishReason::Stop, usage, Source::Model);
    Ok(Attempt::Replied(Reply { value: Some(value), ..reply }, Some(decoded.cache)))
}
