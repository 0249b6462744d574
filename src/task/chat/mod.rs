//! A reply to a message, with retries when the model's goes wrong.

mod repetition;

use crate::error::{Result, ensure};
use crate::inference::decode::{Decoder, Fault};
use crate::inference::{
    CallHandle, Event, FinishReason, Opening, Prompt, RETRIES, Reply, RouteTask, Source, Usage,
};
use crate::language::Language;
use crate::message::{Message, Role};
use crate::model::{KvCache, SamplingDefaults};
use crate::options::CallOptions;
use crate::text::Sampling;
pub(crate) use repetition::NoRepeat;

pub(crate) const MAX_TOKENS: usize = 256;
const CROWDED_CONTEXT: f64 = 0.8;

pub(crate) async fn reply(call: &CallHandle, text: &str, options: &CallOptions) -> Result<Reply> {
    call.begin(RouteTask::Chat);
    let (system, history) = match (&options.system, &options.history[..]) {
        (None, [Message { role: Role::System, content }, rest @ ..]) => {
            (Some(content.as_str()), rest)
        }
        (system, history) => (system.as_deref(), history),
    };
    let prompt =
        Opening::for_chat(&call.resources, system)?.prompt(&call.resources, history, text)?;
    let turns = history.windows(2).filter(|pair| pair[1].role == Role::Assistant);
    let turns = turns.map(|pair| (pair[0].content.as_str(), pair[1].content.as_str()));
    let no_repeat = NoRepeat::new(&call.resources.tokenizer, turns, text);
    Ok(answer(call, prompt, None, no_repeat, options).await?.0)
}

/// Replies to `prompt`, reusing what it has in common with `earlier`. Also gives the cache that
/// the reply ended on, unless it is the fallback.
pub(crate) async fn answer(
    call: &CallHandle,
    mut prompt: Prompt,
    mut earlier: Option<KvCache>,
    no_repeat: NoRepeat,
    options: &CallOptions,
) -> Result<(Reply, Option<KvCache>)> {
    let resources = &call.resources;
    let (context, prompt_tokens) = (resources.context_tokens(), prompt.tokens.len());
    ensure!(
        prompt_tokens < context,
        ContextOverflow,
        "The prompt has {prompt_tokens} tokens, and the context holds {context} with the reply. Shorten it, or raise the context tokens option."
    );
    let max_tokens = options.max_tokens.unwrap_or(MAX_TOKENS).min(context - prompt_tokens);
    prompt.adapter = prompt.adapter.filter(|_| options.adapter != Some(false));
    let defaults = resources.model.config.sampling;
    let mut sampling = Sampling {
        temperature: options.temperature.unwrap_or(defaults.temperature),
        top_p: options.top_p.unwrap_or(defaults.top_p),
        top_k: options.top_k.unwrap_or(defaults.top_k),
        presence_penalty: options.presence_penalty.unwrap_or(defaults.presence_penalty),
        frequency_penalty: options.frequency_penalty.unwrap_or(0.0),
        seed: options.seed.unwrap_or_else(|| resources.fresh_seed()),
    };
    let mut cached_tokens = None;
    let mut retries = 0;
    loop {
        let (cache, found) = prompt.resume(call, earlier.take()).await;
        let cached_tokens = *cached_tokens.get_or_insert(found);
        let (stop, stream) = (&options.stop[..], options.stream);
        let decoder = Decoder { sampling, max_tokens, stop, stream, require_text: retries > 0 };
        let outcome = decoder.decode(call, cache, &prompt.tokens, no_repeat.clone()).await;
        let first_token_ms = call.stats().first_token_ms.or(outcome.first_token_ms);
        call.stats().first_token_ms = first_token_ms;
        let usage = Usage { prompt_tokens, cached_tokens, completion_tokens: outcome.tokens };
        call.stats().tokens += outcome.tokens;
        let fault = match outcome.fault {
            // What has been shown stands, and a loop has been cut short.
            Some(fault) if fault == Fault::NotFinite || !outcome.streamed => fault,
            _ => {
                report_context(call, prompt_tokens + outcome.tokens, context);
                let reply =
                    finished(call, outcome.text, outcome.finish_reason, usage, Source::Model);
                return Ok((reply, Some(outcome.cache)));
            }
        };
        ensure!(!outcome.streamed, BadOutput, "The model's reply {fault} after it had begun.");
        if retries == RETRIES {
            ensure!(
                resources.options.fallback,
                BadOutput,
                "The model's reply {fault}, also after {RETRIES} retries."
            );
            call.stats().fallbacks += 1;
            return Ok((
                fixed_reply(call, apology(resources.options.language).into(), options),
                None,
            ));
        }
        retries += 1;
        call.stats().retries += 1;
        if fault == Fault::NotFinite {
            resources.prefixes.forget(prompt.shared());
        } else {
            earlier = Some(outcome.cache);
        }
        // The same settings would only give the same reply. A greedy call stays repeatable.
        let seed =
            if sampling.temperature == 0.0 { options.seed.unwrap_or(0) } else { sampling.seed };
        let SamplingDefaults { temperature, top_p, top_k, .. } = SamplingDefaults::USUAL;
        let temperature = match fault {
            Fault::Garbled => temperature,
            _ => sampling.temperature.max(temperature) + 0.1,
        };
        sampling = Sampling { temperature, top_p, top_k, seed: seed.wrapping_add(1), ..sampling };
    }
}

fn apology(language: Language) -> &'static str {
    match language {
        Language::En => {
            "Sorry, I could not come up with an answer. Please try putting it another way."
        }
        Language::Zh => "抱歉，我暂时答不上来，请换个说法再试一次。",
    }
}

fn report_context(call: &CallHandle, used: usize, context: usize) {
    let share = used as f64 / context as f64;
    call.stats().context_use = share;
    if share > CROWDED_CONTEXT {
        let message = format!("This chat has filled {used} of the context's {context} tokens.");
        call.emit(Event::Warning { id: call.id, code: "context_nearly_full", message });
    }
}

fn finished(
    call: &CallHandle,
    reply: String,
    finish_reason: FinishReason,
    usage: Usage,
    source: Source,
) -> Reply {
    let latency_ms = call.finish();
    let first_token_ms = call.stats().first_token_ms.unwrap_or(latency_ms);
    Reply { reply, finish_reason, usage, source, first_token_ms, latency_ms }
}

/// A reply that is not the model's.
pub(crate) fn fixed_reply(call: &CallHandle, text: String, options: &CallOptions) -> Reply {
    if options.stream {
        call.emit(Event::Text { id: call.id, text: text.clone() });
    }
    finished(call, text, FinishReason::Stop, Usage::default(), Source::Fallback)
}
