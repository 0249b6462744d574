//! Finds the earlier passages that a message refers to.
//!
//! A token is stored as the signs of its hidden state after the first layer, one bit for each
//! dimension. That is small, compares exactly on every platform, and keeps the few huge dimensions
//! from dominating.

use super::asking::Asking;
use super::record::Record;
use crate::inference::CallHandle;
use crate::model::{Readout, Span};
use emochat_core::passages;
use std::cell::RefCell;
use std::rc::Rc;

const DEPTH: usize = 1;
/// Only this many of the most recent bytes of the user's messages can be recalled.
const REACH_BYTES: usize = 64 << 10;
/// A longer message is matched by this many tokens of its start and of its end.
const END_TOKENS: usize = 48;
/// The match of two tokens rises from 0 to 1 as their share of equal bits goes from the first value
/// to the second.
const MATCH: [f64; 2] = [0.55, 0.75];
const MOST_PASSAGES: usize = 2;
/// A passage must score `LEAD` above the one of this rank, so a message that resembles many
/// passages recalls none.
const CROWD_RANK: usize = 3;
const LEAD: f64 = 0.2;
/// A question that is not about the user needs most of a rare word in common with the passage.
const IMPERSONAL_LEAD: f64 = 0.7;
/// Each passage after the best needs this share of the best one's lead.
const RUNNER_UP: f64 = 0.5;
/// Scales a question's score. It matches the same question asked again, but seldom holds the
/// answer.
const QUESTION_WEIGHT: f64 = 0.7;

pub(super) struct Passage {
    pub turn: usize,
    pub text: String,
    signs: Vec<u64>,
}

#[derive(Clone, Default)]
pub(super) struct RecallIndex {
    /// How many turns have been indexed.
    turns: usize,
    passages: Vec<Rc<Passage>>,
}

async fn signs(call: &CallHandle, text: &str) -> Vec<u64> {
    let resources = &call.resources;
    let (model, depth) = (&resources.model, DEPTH.min(resources.model.config.layers));
    // The first position is an attention sink, whose state says nothing of its token: pad it.
    let mut tokens = resources.tokenizer.encode("\n");
    let skipped = tokens.len();
    tokens.extend(resources.tokenizer.encode(&format!(" {text}")));
    if tokens.len() > 2 * END_TOKENS {
        tokens.drain(END_TOKENS..tokens.len() - END_TOKENS);
    }
    let _room = call.reserve_kv(model.cache_bytes(depth, tokens.len())).await;
    let span = call.run(Span::new(model.cache(depth), tokens, Readout::EveryState)).await;
    let word =
        |values: &[f32]| values.iter().fold(0, |bits, &value| bits << 1 | u64::from(value > 0.0));
    let states = span.output.chunks_exact(model.config.hidden).skip(skipped);
    states.flat_map(|state| state.chunks(64).map(word)).collect()
}

/// Brings the session's index up to its last turn.
pub(super) async fn update_index(call: &CallHandle, index: &RefCell<RecallIndex>, record: &Record) {
    let (turns, mut bytes) = (record.turns.len(), 0);
    let in_reach = |&turn: &usize| {
        bytes += record.turns[turn].said.len() + 1;
        bytes <= REACH_BYTES
    };
    let first = (0..turns).rev().take_while(in_reach).last().unwrap_or(turns);
    index.borrow_mut().passages.retain(|passage| passage.turn >= first);
    let next = index.borrow().turns.max(first);
    for turn in next..turns {
        let mut found = Vec::new();
        for text in passages(&record.turns[turn].said) {
            found.push(Rc::new(Passage {
                turn,
                text: text.into(),
                signs: signs(call, text).await,
            }));
        }
        let mut index = index.borrow_mut();
        index.passages.append(&mut found);
        index.turns = turn + 1;
    }
}

/// The passages of the whole transcript that match `message` clearly better than the rest, best
/// first.
pub(super) async fn related(
    call: &CallHandle,
    index: &RefCell<RecallIndex>,
    record: &Record,
    message: &str,
) -> Vec<Rc<Passage>> {
    update_index(call, index, record).await;
    let message = message.trim();
    let lead = match Asking::of(message) {
        Asking::Nothing => return Vec::new(),
        Asking::AboutTheUser => LEAD,
        Asking::AboutAnything => IMPERSONAL_LEAD,
    };
    let asked = signs(call, message).await;
    let index = index.borrow();
    // Only the latest of equal passages is kept, and none that equals the message itself.
    let mut seen = std::collections::BTreeSet::from([message]);
    let passages: Vec<&Rc<Passage>> =
        index.passages.iter().rev().filter(|passage| seen.insert(&passage.text)).collect();

    let scores = scores(&asked, &passages, call.resources.model.config.hidden);
    let mut ranked: Vec<(f64, &Rc<Passage>)> = scores.into_iter().zip(passages).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let crowd = ranked.get(CROWD_RANK).map_or(0.0, |(score, _)| *score);
    let best = ranked.first().map_or(0.0, |(score, _)| score - crowd);
    let leading =
        ranked.iter().take_while(|(score, _)| score - crowd >= lead.max(RUNNER_UP * best));
    leading.take(MOST_PASSAGES).map(|(_, passage)| Rc::clone(passage)).collect()
}

/// Scores each passage: the sum, over the message's tokens, of each one's best match in it. As with
/// IDF, a token counts more when few passages match it.
fn scores(asked: &[u64], passages: &[&Rc<Passage>], width: usize) -> Vec<f64> {
    let (words, count) = (width.div_ceil(64), passages.len() as f64);
    let mut scores = vec![0.0; passages.len()];
    for token in asked.chunks_exact(words) {
        let best_match = |passage: &&Rc<Passage>| {
            let distance = |other: &[u64]| -> u32 {
                token.iter().zip(other).map(|(a, b)| (a ^ b).count_ones()).sum()
            };
            let nearest = passage.signs.chunks_exact(words).map(distance).min();
            let equal = nearest.map_or(0.0, |bits| 1.0 - f64::from(bits) / width as f64);
            ((equal - MATCH[0]) / (MATCH[1] - MATCH[0])).clamp(0.0, 1.0)
        };
        let matches: Vec<f64> = passages.iter().map(best_match).collect();
        let spread = matches.iter().sum::<f64>().max(1.0);
        let rarity = libm::log((count + 1.0) / spread) / libm::log(count + 1.0);
        scores.iter_mut().zip(matches).for_each(|(score, own)| *score += rarity * rarity * own);
    }
    for (score, passage) in scores.iter_mut().zip(passages) {
        if passage.text.ends_with(['?', '？']) {
            *score *= QUESTION_WEIGHT;
        }
    }
    scores
}
