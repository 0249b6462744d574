//! Chooses the passages that the end of the conversation attended to most.

use super::passages::passages;
use super::view::View;
use super::window::{Fold, Window};
use crate::error::Result;
use crate::inference::CallHandle;
use crate::model::{KvCache, Readout, Span};
use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How many of the prompt's last tokens have their attention measured. They are run again for it,
/// so that the result does not depend on what was cached.
const OBSERVERS: usize = 64;
/// The kept passages' share of the window's floor.
const SHARE: usize = 4;

/// Chooses among the passages kept so far and those of the turns that leave. They keep their order.
pub(super) async fn most_attended(
    call: &CallHandle,
    window: &Window<'_>,
    session_cache: &RefCell<Option<KvCache>>,
    view: &View,
    Fold { folded, end }: Fold,
) -> Result<Vec<String>> {
    let resources = &call.resources;
    let mut prompt = window.prompt(view, end, "")?;
    prompt.tokens.truncate(resources.context_tokens());
    let tokens = prompt.tokens.clone();
    let observed = tokens.len().saturating_sub(OBSERVERS).max(window.opening.tokens.len());
    if observed >= tokens.len() {
        return Ok(view.kept.clone());
    }

    let _room = call.reserve_kv(resources.chat_bytes(tokens.len())).await;
    prompt.tokens.truncate(observed + 1);
    let earlier = session_cache.borrow().clone();
    let (mut cache, _) = prompt.resume(call, earlier).await;
    if cache.len() < observed {
        let unseen = tokens[cache.len()..observed].to_vec();
        cache = call.run(Span::new(cache, unseen, Readout::Nothing)).await.cache;
    }
    let mut span = Span::new(cache, tokens[observed..].to_vec(), Readout::Nothing);
    span.attention.resize_with(observed, AtomicU32::default);
    let drawn = call.run(span).await.attention;

    // Each byte of the prompt with its token's attention, so that a passage is found by its text.
    let spelt = tokens.iter().zip(&drawn).flat_map(|(&token, drawn)| {
        resources.tokenizer.bytes(token).iter().map(|&byte| (byte, u64::from(drawn.load(Relaxed))))
    });
    let (bytes, drawn): (Vec<u8>, Vec<u64>) = spelt.unzip();
    let mean = |passage: &str| {
        let len = passage.len().max(1);
        let start = bytes.windows(len).position(|window| window == passage.as_bytes());
        start.map_or(0, |start| 1024 * drawn[start..][..len].iter().sum::<u64>() / len as u64)
    };

    let record = &window.record;
    let said = record.turns[view.folded..folded].iter().flat_map(|turn| passages(&turn.said));
    // A passage has a token at least, so any more than this lie past the prompt's end.
    let candidates = view.kept.iter().map(String::as_str).chain(said).take(observed);
    let mut ranked: Vec<(usize, &str)> = candidates.enumerate().collect();
    ranked.sort_by_cached_key(|(_, passage)| std::cmp::Reverse(mean(passage)));
    let mut room = record.settings.window_floor / SHARE;
    ranked.retain(|(_, passage)| {
        room.checked_sub(resources.count_tokens(passage)).inspect(|&left| room = left).is_some()
    });
    ranked.sort_unstable();
    Ok(ranked.into_iter().map(|(_, passage)| passage.to_owned()).collect())
}
