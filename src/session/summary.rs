//! Has the model rewrite its summary with the turns that are being folded.

use super::passages::passages;
use super::view::View;
use super::work::Work;
use crate::error::Result;
use crate::model::{Read, Span};
use crate::options::Language;
use crate::task::chat::Prompt;
use crate::text::{ReplyText, Sampler, Sampling};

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

/// The view's summary, with what the user said in its turns before `folded`.
pub(super) async fn extended(work: &Work<'_>, view: &View, folded: usize) -> Result<String> {
    let (job, resources) = (work.job, &work.job.resources);
    let settings = work.record().settings.clone();
    let (most, limit) = (settings.window_floor / SHARE, work.bounds.prompt_tokens(view.window));
    let said = {
        let (record, mut tokens) = (work.record(), 0);
        let said = record.turns[view.folded..folded].iter().flat_map(|turn| passages(&turn.said));
        let fitting = said.take_while(|passage| {
            tokens += work.count(passage);
            tokens <= limit / 2
        });
        fitting.collect::<Vec<_>>().join("\n")
    };
    let request = request(resources.options.language, &view.summary, &said);
    let prompt = Prompt::new(resources, None, &[], request.trim_start())?;
    if prompt.tokens.len() + most > resources.context_tokens() {
        return Ok(view.summary.clone());
    }

    let _room = work.room_beside(prompt.tokens.len() + most).await;
    let (cache, _) = prompt.resume(job, None).await;
    let unseen = prompt.tokens[cache.len()..].to_vec();
    let mut span = Span::new(cache, unseen, Read::Logits);
    let mut sampler = Sampler::new(Sampling { temperature: 0.0, top_p: 1.0, seed: 0 });
    let mut text = ReplyText::default();
    for _ in 0..most {
        span = job.run(span).await;
        let token = sampler.sample(&span.output, |_| true);
        let Some(token) = token.filter(|&token| !resources.tokenizer.is_end(token)) else { break };
        text.push(resources.tokenizer.bytes(token));
        span.follow_with(token);
    }
    Ok(if text.is_blank() { view.summary.clone() } else { text.into_text().trim().to_owned() })
}
