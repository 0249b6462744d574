//! A reply to a message, with retries when the model's goes wrong.

mod hand_over;
mod json;
mod repetition;
mod settings;
mod tools;

use crate::inference::decode::{Decoder, EarlyEnd, Fault};
use crate::inference::{
    CallHandle, ChatPrefix, Event, Prompt, RETRIES, Reply, RouteTask, Source, Usage,
};
use crate::model::{KvCache, SamplingDefaults};
use crate::options::{CallOptions, ToolUse};
use crate::text::{Sampling, TOOL_CALL};
use emochat_core::{Language, Message, Result, Role, ensure};
use hand_over::{Attempt, for_plain_model, skips_adapter};
pub(crate) use json::instruction as schema_instruction;
pub(crate) use repetition::NoRepeat;
use settings::ReplySettings;
pub(crate) use settings::{MAX_TOKENS, max_tokens};
use tools::Outcome;

const CROWDED_CONTEXT: f64 = 0.8;

pub(crate) async fn reply(call: &CallHandle, text: &str, options: &CallOptions) -> Result<Reply> {
    call.begin(RouteTask::Chat);
    if let Some(tooling) = &options.tooling {
        return reply_with_tools(call, text, tooling, options).await;
    }
    let (system, history) = match (&options.system, &options.history[..]) {
        (None, [Message { role: Role::System, content }, rest @ ..]) => {
            (Some(content.as_str()), rest)
        }
        (system, history) => (system.as_deref(), history),
    };
    let instructed = json::instruction(options).map(|instruction| {
        let own = system.or(call.resources.options.system.as_deref());
        own.map_or(instruction.clone(), |own| format!("{own}\n\n{instruction}"))
    });
    let prefix = ChatPrefix::for_chat(&call.resources, instructed.as_deref().or(system))?;
    let prompt = prefix.prompt(&call.resources, history, text)?;
    let turns = history.windows(2).filter(|pair| pair[1].role == Role::Assistant);
    let turns = turns.map(|pair| (pair[0].content.as_str(), pair[1].content.as_str()));
    let no_repeat = NoRepeat::new(&call.resources.tokenizer, &prompt, turns, text);
    Ok(answer(call, text, prompt, None, no_repeat, options).await?.0)
}

async fn reply_with_tools(
    call: &CallHandle,
    text: &str,
    tooling: &ToolUse,
    options: &CallOptions,
) -> Result<Reply> {
    let mut options = CallOptions { adapter: options.adapter.or(Some(false)), ..options.clone() };
    let mut prompt = tools::prompt(call, tooling, json::instruction(&options))?;
    prompt.adapter = prompt.adapter.filter(|_| options.adapter == Some(true));
    match tools::call_tools(call, &prompt, tooling, text, &options).await? {
        Outcome::Calls(reply) => Ok(reply),
        Outcome::Words(cache) => {
            // A tool call in the middle of a text reply would not be constrained by its schema, so
            // stop there.
            options.stop.push(TOOL_CALL[0].into());
            Ok(answer(call, text, prompt, cache, NoRepeat::default(), &options).await?.0)
        }
    }
}

/// Replies to `prompt`, whose last message is `text`, reusing what it has in common with `earlier`.
/// Also gives a cache to go on from, unless the reply is the fallback.
pub(crate) async fn answer(
    call: &CallHandle,
    text: &str,
    mut prompt: Prompt,
    earlier: Option<KvCache>,
    no_repeat: NoRepeat,
    options: &CallOptions,
) -> Result<(Reply, Option<KvCache>)> {
    let is_ours = call.resources.model.config.adapter_hands_over;
    // Ours has learned to fill lists. Any other chat adapter is taken to know only prose.
    let suits = options.schema_text().is_none_or(|schema| is_ours && json::has_list(schema));
    prompt.adapter = prompt.adapter.filter(|_| options.adapter.unwrap_or(suits));
    let attempt = async |prompt: &Prompt, earlier| match options.schema_text() {
        Some(schema) => json::answer(call, prompt, earlier, schema, text, options).await,
        None => answer_in_words(call, prompt, earlier, &no_repeat, options).await,
    };

    let is_prose = options.schema.is_none();
    let adapted = if is_ours && is_prose && prompt.adapter.is_some() && skips_adapter(&prompt) {
        prompt.before_last_turn(call, earlier).await
    } else {
        match attempt(&prompt, earlier).await? {
            Attempt::Replied(reply, cache) => return Ok((reply, cache)),
            Attempt::HandedOver(cache) => cache,
        }
    };
    let (plain, history) = for_plain_model(&call.resources, &prompt, text, adapted.clone())?;
    match attempt(&plain, history).await? {
        Attempt::Replied(reply, _) => Ok((reply, Some(adapted))),
        Attempt::HandedOver(_) => unreachable!("only an adapter hands over"),
    }
}

async fn answer_in_words(
    call: &CallHandle,
    prompt: &Prompt,
    mut earlier: Option<KvCache>,
    no_repeat: &NoRepeat,
    options: &CallOptions,
) -> Result<Attempt> {
    let ReplySettings { mut sampling, max_tokens, mut early_end } =
        ReplySettings::new(call, prompt, options)?;
    let resources = &call.resources;
    let (context, prompt_tokens) = (resources.context_tokens(), prompt.tokens.len());
    let mut cached_tokens = None;
    let mut retries = 0;
    loop {
        let (cache, found) = prompt.resume(call, earlier.take()).await;
        let cached_tokens = *cached_tokens.get_or_insert(found);
        let (stop, stream) = (&options.stop[..], options.stream);
        let decoder = Decoder { sampling, max_tokens, stop, stream, early_end };
        let outcome = decoder.decode(call, cache, &prompt.tokens, &mut no_repeat.clone()).await;
        outcome.add_to_stats(call);
        let usage = Usage { prompt_tokens, cached_tokens, completion_tokens: outcome.tokens.len() };
        let fault = match outcome.fault {
            Some(Fault::HandedOver) => return Ok(Attempt::HandedOver(outcome.cache)),
            // Streamed text cannot be retried, so a reply that went wrong just ends there.
            Some(fault) if fault == Fault::NotFinite || !outcome.streamed => fault,
            _ => {
                report_context(call, prompt_tokens + outcome.tokens.len(), context);
                let reply =
                    call.finish_reply(outcome.text, outcome.finish_reason, usage, Source::Model);
                return Ok(Attempt::Replied(reply, Some(outcome.cache)));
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
            let apology = apology(resources.options.language);
            let reply = call.fixed_reply(apology, Source::Fallback, options);
            return Ok(Attempt::Replied(reply, None));
        }
        retries += 1;
        if early_end == EarlyEnd::IsFault {
            early_end = EarlyEnd::Forbidden;
        }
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
