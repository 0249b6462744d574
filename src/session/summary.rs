//! Has the model rewrite its summary with the turns that are being folded.

use super::passages::passages;
use super::view::View;
use super::window::Window;
use crate::error::Result;
use crate::inference::constraint::Unconstrained;
use crate::inference::decode::Decoder;
use crate::inference::{CallHandle, Opening};
use crate::language::Language;
use crate::text::Sampling;

/// The summary's share of the window's floor.
const SHARE: usize = 8;

fn request(language: Language, summary: &str, said: &str) -> String {
    match language {
        Language::En => format!(
            "{summary}\n{said}\n\nSummarize the facts about me above in two sentences. Keep names and numbers."
        ),
        Language::Zh => {
            format!("{summary}\n{said}\n\n用两句话总结上面关于我的事实，保留名字和数字。")
        }
    }
}

/// The view's summary, with what the user said in its turns before `folded`. If the model's goes
/// wrong, the old one stays.
pub(super) async fn extended(
    call: &CallHandle,
    window: &Window<'_>,
    view: &View,
    folded: usize,
) -> Result<String> {
    let (resources, record) = (&*call.resources, &window.record);
    let (max_tokens, limit) =
        (record.settings.window_floor / SHARE, window.prompt_limit(view.window));
    let mut tokens = 0;
    let said = record.turns[view.folded..folded].iter().flat_map(|turn| passages(&turn.said));
    let fitting = said.take_while(|passage| {
        tokens += resources.count_tokens(passage);
        tokens <= limit / 2
    });
    let said = fitting.collect::<Vec<_>>().join("\n");
    let request = request(resources.options.language, &view.summary, &said);
    let prompt =
        Opening::for_chat(resources, None)?.prompt(resources, &[], request.trim_start())?;
    if prompt.tokens.len() + max_tokens > resources.context_tokens() {
        return Ok(view.summary.clone());
    }

    let _room = call.reserve_kv(resources.chat_bytes(prompt.tokens.len() + max_tokens)).await;
    let (cache, _) = prompt.resume(call, None).await;
    let sampling = Sampling::GREEDY;
    let decoder = Decoder { sampling, max_tokens, stop: &[], stream: false, require_text: false };
    let decoded = decoder.decode(call, cache, &prompt.tokens, &mut Unconstrained).await;
    Ok(match decoded.text.trim() {
        summary if decoded.fault.is_none() && !summary.is_empty() => summary.to_owned(),
        _ => view.summary.clone(),
    })
}
