//! Chooses the passages that the end of the conversation attended to most.

use super::passages::passages;
use super::view::View;
use super::work::Work;
use crate::error::Result;
use crate::model::{Read, Span};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The last tokens of the prompt. They run again, so that the tally owes nothing to earlier calls.
const OBSERVERS: usize = 64;
/// The kept passages' share of the window's floor.
const SHARE: usize = 4;

/// Of the passages kept so far and those of the view's turns before `folded`, in their order.
pub(super) async fn most_attended(
    work: &Work<'_>,
    view: &View,
    folded: usize,
    end: usize,
) -> Result<Vec<String>> {
    let resources = &work.job.resources;
    let mut prompt = view.prompt(resources, &work.record(), end, "")?;
    prompt.tokens.truncate(resources.context_tokens());
    let tokens = prompt.tokens.clone();
    let observed = tokens.len().saturating_sub(OBSERVERS).max(work.bounds.system);
    if observed >= tokens.len() {
        return Ok(view.kept.clone());
    }

    let _room = work.room_beside(tokens.len()).await;
    prompt.tokens.truncate(observed + 1);
    let earlier = work.session.cache.borrow().clone();
    let (mut cache, _) = prompt.resume(work.job, earlier).await;
    if cache.len() < observed {
        let unseen = tokens[cache.len()..observed].to_vec();
        cache = work.job.run(Span::new(cache, unseen, Read::Nothing)).await.cache;
    }
    let mut span = Span::new(cache, tokens[observed..].to_vec(), Read::Nothing);
    span.attention.resize_with(observed, AtomicU32::default);
    let drawn = work.job.run(span).await.attention;

    // Each byte of the prompt with its token's tally, so that a passage is found by its text.
    let spelt = tokens.iter().zip(&drawn).flat_map(|(&token, drawn)| {
        resources.tokenizer.bytes(token).iter().map(|&byte| (byte, u64::from(drawn.load(Relaxed))))
    });
    let (bytes, drawn): (Vec<u8>, Vec<u64>) = spelt.unzip();
    let mean = |passage: &str| {
        let len = passage.len().max(1);
        let start = bytes.windows(len).position(|window| window == passage.as_bytes());
        start.map_or(0, |start| 1024 * drawn[start..][..len].iter().sum::<u64>() / len as u64)
    };

    let record = work.record();
    let said = record.turns[view.folded..folded].iter().flat_map(|turn| passages(&turn.said));
    // A passage has a token at least, so any more than this lie past the prompt's end.
    let candidates = view.kept.iter().map(String::as_str).chain(said).take(observed);
    let mut ranked: Vec<(usize, &str)> = candidates.enumerate().collect();
    ranked.sort_by_cached_key(|(_, passage)| std::cmp::Reverse(mean(passage)));
    let mut room = record.settings.window_floor / SHARE;
    ranked.retain(|(_, passage)| {
        room.checked_sub(work.count(passage)).inspect(|&left| room = left).is_some()
    });
    ranked.sort_unstable();
    Ok(ranked.into_iter().map(|(_, passage)| passage.to_owned()).collect())
}
