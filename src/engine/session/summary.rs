//! Has the model rewrite a session's summary to cover the turns that are being compacted.

use super::view::View;
use super::window::Window;
use crate::inference::constraint::Unconstrained;
use crate::inference::decode::{Decoder, EarlyEnd};
use crate::inference::{CallHandle, ChatPrefix, Prompt};
use crate::model::{KvCache, Readout, Span};
use crate::text::Sampling;
use emochat_core::{Language, Result, passages};

/// The summary may take the window's floor divided by this.
const SHARE: usize = 8;

fn summary_prompt(language: Language, summary: &str, said: &str) -> String {
    match language {
        Language::En => format!(
            "{summary}\n{said}\n\nSummarize the facts about me above in two sentences. Keep names and numbers."
        ),
        Language::Zh => {
            format!("{summary}\n{said}\n\n用两句话总结上面关于我的事实，保留名字和数字。")
        }
    }
}

/// A request for a new summary.
pub(super) struct SummaryRequest {
    pub prompt: Prompt,
    max_tokens: usize,
}

impl SummaryRequest {
    /// Builds the prompt from the view's summary and the user's messages before turn `compacted`.
    /// `None` if the context is too small.
    pub fn new(window: &Window, view: &View, compacted: usize) -> Result<Option<Self>> {
        let (resources, settings) = (window.resources, &window.record.settings);
        let (max_tokens, limit) =
            (settings.window_floor / SHARE, window.prompt_limit(settings.window_cap));
        let mut tokens = 0;
        let turns = &window.record.turns[view.compacted..compacted];
        let fitting = turns.iter().flat_map(|turn| passages(&turn.said)).take_while(|passage| {
            tokens += resources.count_tokens(passage);
            tokens <= limit / 2
        });
        let said = fitting.collect::<Vec<_>>().join("\n");
        let text = summary_prompt(resources.options.language, &view.summary, &said);
        let prompt =
            ChatPrefix::for_chat(resources, None)?.prompt(resources, &[], text.trim_start())?;
        let request = Self { prompt, max_tokens };
        Ok((request.kv_tokens() <= resources.context_tokens()).then_some(request))
    }

    pub fn kv_tokens(&self) -> usize {
        self.prompt.tokens.len() + self.max_tokens
    }

    /// Generates the summary. `cache` holds the start of the prompt. `None` if the output is
    /// unusable.
    pub async fn answer(&self, call: &CallHandle, mut cache: KvCache) -> Option<String> {
        let (prompt, max_tokens) = (&self.prompt.tokens, self.max_tokens);
        // The prefill is a span of its own, as only one with no output can be split for
        // piggybacking.
        if let unseen @ [_, ..] = &prompt[cache.len()..prompt.len() - 1] {
            cache = call.run(Span::new(cache, unseen.to_vec(), Readout::Nothing)).await.cache;
        }
        let sampling = Sampling::GREEDY;
        let decoder = Decoder {
            sampling,
            max_tokens,
            stop: &[],
            stream: false,
            early_end: EarlyEnd::Forbidden,
        };
        let decoded = decoder.decode(call, cache, prompt, &mut Unconstrained).await;
        let summary = decoded.text.trim();
        (decoded.fault.is_none() && !summary.is_empty()).then(|| summary.to_owned())
    }
}
