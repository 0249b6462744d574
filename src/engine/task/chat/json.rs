//! A reply that fits a JSON Schema.

use super::hand_over::Attempt;
use super::settings::ReplySettings;
use crate::inference::decode::{Decoded, Decoder, Fault};
use crate::inference::schema::SchemaConstraint;
use crate::inference::{CallHandle, FinishReason, Prompt, RETRIES, Reply, Source, Usage};
use crate::model::{KvCache, SamplingDefaults};
use crate::options::CallOptions;
use crate::text::Sampling;
use emochat_core::{ErrorCode, Result, ensure, error};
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
    let value = serde_json::from_str(&decoded.text).map_err(|cause| match cause.to_string() {
        cause if cause.starts_with("recursion") => {
            error!(InvalidOption, "The schema's values nest too deeply to be read: {cause}.")
        }
        cause => error!(BadOutput, "The model's JSON cannot be read: {cause}."),
    })?;
    constraint.check(&decoded.text)?;
    Ok(value)
}

/// Generates a reply to `text` that fits the schema, or fails. It has no fallback.
pub(super) async fn answer(
    call: &CallHandle,
    prompt: &Prompt,
    mut earlier: Option<KvCache>,
    schema: &str,
    text: &str,
    options: &CallOptions,
) -> Result<Attempt> {
    let ReplySettings { mut sampling, max_tokens, early_end } =
        ReplySettings::new(call, prompt, options)?;
    let (mut cached_tokens, mut retries) = (None, 0);
    let (value, decoded) = loop {
        let mut constraint = SchemaConstraint::new(&call.resources, schema, text)?;
        let (cache, found) = prompt.resume(call, earlier.take()).await;
        cached_tokens.get_or_insert(found);
        let decoder =
            Decoder { sampling, max_tokens, stop: &[], stream: options.stream, early_end };
        let mut decoded = decoder.decode(call, cache, &prompt.tokens, &mut constraint).await;
        decoded.add_to_stats(call);
        if decoded.fault == Some(Fault::HandedOver) {
            return Ok(Attempt::HandedOver(decoded.cache));
        }
        // Another try may pass what is checked only at the end. Streamed text cannot be taken back.
        let may_retry = retries < RETRIES && !options.stream && decoded.fault.is_none();
        match value_of(&mut decoded, constraint) {
            Err(error) if may_retry && error.code() == ErrorCode::BadOutput => {}
            value => break (value?, decoded),
        }
        (retries, earlier) = (retries + 1, Some(decoded.cache));
        call.stats().retries += 1;
        // The same settings would only give the same value. A greedy call stays repeatable.
        let seed =
            if sampling.temperature == 0.0 { options.seed.unwrap_or(0) } else { sampling.seed };
        let SamplingDefaults { top_p, top_k, .. } = SamplingDefaults::USUAL;
        let (temperature, seed) = (sampling.temperature.max(1.0), seed.wrapping_add(1));
        sampling = Sampling { temperature, top_p, top_k, seed, ..sampling };
    };
    let usage = Usage {
        prompt_tokens: prompt.tokens.len(),
        cached_tokens: cached_tokens.unwrap_or_default(),
        completion_tokens: decoded.tokens.len(),
    };
    let reply = call.finish_reply(decoded.text, FinishReason::Stop, usage, Source::Model);
    Ok(Attempt::Replied(Reply { value: Some(value), ..reply }, Some(decoded.cache)))
}
