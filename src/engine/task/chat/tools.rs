//! Tool calls, through the model's own template, with arguments held to each tool's schema.

use super::json::value_of;
use super::settings::ReplySettings;
use crate::inference::decode::{Decoder, EarlyEnd};
use crate::inference::schema::SchemaConstraint;
use crate::inference::{CallHandle, FinishReason, Prompt, Reply, Source, ToolCall, Usage};
use crate::model::{KvCache, Readout, Span};
use crate::options::{CallOptions, ToolUse};
use crate::text::{Sampler, TOOL_CALL};
use emochat_core::{Result, error};
use serde_json::{Value, json};

const MOST_CALLS: usize = 8;

/// The prompt with the conversation, and with the tools if the model's template takes them.
pub(super) fn prompt(
    call: &CallHandle,
    tooling: &ToolUse,
    instruction: Option<String>,
) -> Result<Prompt> {
    let (resources, mut messages) = (&call.resources, tooling.messages.clone());
    let mut system = Vec::from_iter(tooling.system.clone().or(resources.options.system.clone()));
    system.extend(instruction);
    if !resources.template.takes_tools {
        messages.iter_mut().for_each(spell_out);
        if tooling.must_call {
            system.push(format!("Call one of these tools: {}", json!(tooling.tools)));
        }
    }
    let system =
        (!system.is_empty()).then(|| json!({ "role": "system", "content": system.join("\n\n") }));
    Prompt::with_tools(resources, system, messages, &tooling.tools)
}

/// Rewrites a tool call or a tool's result as plain text, for a template that does not support
/// tools.
fn spell_out(message: &mut Value) {
    let content = message["content"].as_str().unwrap_or_default();
    *message = match &message["tool_calls"] {
        _ if message["role"] == "tool" => {
            json!({ "role": "user", "content": format!("The tool's result: {content}") })
        }
        Value::Null => return,
        calls => json!({ "role": "assistant", "content": format!("{content}{calls}") }),
    };
}

/// The likeliest token after `tokens`, and a cache that holds them all.
async fn peek(call: &CallHandle, cache: KvCache, tokens: &[u32]) -> (Option<u32>, KvCache) {
    let unseen = tokens[cache.len()..].to_vec();
    let span = call.run(Span::new(cache, unseen, Readout::Logits)).await;
    (Sampler::likeliest(&span.output), span.cache)
}

pub(super) enum Outcome {
    Calls(Reply),
    /// The model would rather reply in words. Its prompt is in this cache.
    Words(Option<KvCache>),
}

pub(super) async fn call_tools(
    call: &CallHandle,
    prompt: &Prompt,
    tooling: &ToolUse,
    text: &str,
    options: &CallOptions,
) -> Result<Outcome> {
    let (resources, tokenizer) = (&call.resources, &call.resources.tokenizer);
    let knows_tools = resources.template.takes_tools;
    if !tooling.may_call() || !knows_tools && !tooling.must_call {
        return Ok(Outcome::Words(None));
    }
    let ReplySettings { sampling, max_tokens, .. } = ReplySettings::new(call, prompt, options)?;
    let [opening, closing] = TOOL_CALL.map(|tag| tokenizer.encode_rendered(tag));
    let line_break = tokenizer.encode("\n");
    let (mut cache, cached_tokens) = prompt.resume(call, None).await;
    let (mut tokens, mut calls) = (prompt.tokens.clone(), Vec::<ToolCall>::new());
    if !tooling.must_call {
        let first;
        (first, cache) = peek(call, cache, &tokens).await;
        if first != opening.first().copied() {
            return Ok(Outcome::Words(Some(cache)));
        }
    }
    let tools = json!(tooling.tools).to_string();
    loop {
        if knows_tools {
            tokens.extend(opening.iter().chain(&line_break));
        }
        let left =
            (prompt.tokens.len() + max_tokens).checked_sub(tokens.len()).filter(|&left| left > 0);
        let max_tokens = left.ok_or_else(|| {
            error!(OutOfTokens, "No tokens were left for a tool call. Allow more.")
        })?;
        let decoder = Decoder {
            sampling,
            max_tokens,
            stop: &[],
            stream: false,
            early_end: EarlyEnd::IsFault,
        };
        let mut constraint = SchemaConstraint::for_call(resources, &tools, text)?;
        let mut decoded = decoder.decode(call, cache, &tokens, &mut constraint).await;
        decoded.add_to_stats(call);
        let value = value_of(&mut decoded, constraint)?;
        tokens.extend(decoded.tokens);
        let name = value["name"].as_str().unwrap_or_default().to_owned();
        let made = ToolCall { name, arguments: value["arguments"].to_string() };
        if calls.contains(&made) {
            break;
        }
        calls.push(made);
        if !knows_tools || !tooling.in_parallel || calls.len() == MOST_CALLS {
            break;
        }
        tokens.extend(line_break.iter().chain(&closing));
        let next;
        (next, cache) = peek(call, decoded.cache, &tokens).await;
        if next != line_break.first().copied() {
            break;
        }
        tokens.extend(&line_break);
    }
    let prompt_tokens = prompt.tokens.len();
    let usage =
        Usage { prompt_tokens, cached_tokens, completion_tokens: tokens.len() - prompt_tokens };
    let reply = call.finish_reply(String::new(), FinishReason::Stop, usage, Source::Model);
    Ok(Outcome::Calls(Reply { tool_calls: calls, ..reply }))
}
