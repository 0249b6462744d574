//! Decides which tokens a trimmed vocabulary keeps.

use serde_json::Value as Json;

use super::merges::Merges;
use super::{merit, renumber};
use crate::failure::damaged;
use crate::languages::{Languages, Script};
use crate::staged::{CONTROL, StagedModel, TOKEN_TYPES, USER_DEFINED};
use emochat_core::Result;
use emochat_engine::preset::Preset;
use emochat_engine::text::Tokenizer;

/// How many tokens English gets. With Chinese, that is as many as keep Granite under 220 MB.
const ENGLISH_TOKENS: usize = 35_000;
/// The prompt that trained probes read a text in. They need its tokens as they were in training.
const PROBE_PROMPT: &str = include_str!("../../../data/probe-frame.json");

struct Selection<'a> {
    merges: Merges<'a>,
    kept: Vec<bool>,
    count: usize,
}

impl Selection<'_> {
    fn keep_alone(&mut self, token: usize) {
        self.count += usize::from(!std::mem::replace(&mut self.kept[token], true));
    }

    /// Keeps `token` and the shorter ones that it is built from. Padding has no use, and is skipped.
    fn keep(&mut self, token: usize, tokenizer: &Tokenizer) {
        if !self.kept[token] && !tokenizer.bytes(token as u32).is_empty() {
            for step in self.merges.steps_to(token).into_iter().chain([token]) {
                self.keep_alone(step);
            }
        }
    }

    fn keep_where(&mut self, tokenizer: &Tokenizer, is_wanted: impl Fn(&[u8]) -> bool) {
        for token in 0..self.kept.len() {
            if is_wanted(tokenizer.bytes(token as u32)) {
                self.keep(token, tokenizer);
            }
        }
    }
}

/// Says for each of the embedding's rows whether it stays. `ranking` lists them all, the best first.
pub(super) fn kept_tokens(
    model: &StagedModel,
    tokenizer: &Tokenizer,
    languages: &Languages,
    ranking: &[usize],
) -> Result<Vec<bool>> {
    let kept = vec![false; ranking.len()];
    let mut selection = Selection { merges: Merges::of(model), kept, count: 0 };
    for token in special_tokens(model) {
        if token < selection.merges.spellings.len() {
            selection.keep_alone(token);
        }
    }
    selection.keep_where(tokenizer, serves_every_language);

    let limit = selection.count + ENGLISH_TOKENS;
    selection.keep_where(tokenizer, |bytes| bytes.iter().all(u8::is_ascii_digit));
    for token in prompts(model)?.iter().flat_map(|text| tokenizer.encode(text)) {
        selection.keep(token as usize, tokenizer);
    }
    for &token in ranking {
        if selection.count >= limit {
            break;
        }
        selection.keep(token, tokenizer);
    }

    let scripts = languages.scripts();
    selection.keep_where(tokenizer, |bytes| is_written_in(bytes, &scripts));
    Ok(selection.kept)
}

/// The tokens that a template may spell, and those that the metadata names.
fn special_tokens(model: &StagedModel) -> impl Iterator<Item = usize> {
    let kinds = model.list(TOKEN_TYPES).iter().map(renumber::integer).enumerate();
    let added = [CONTROL, USER_DEFINED].map(|kind| Some(kind as usize));
    let added = kinds.filter(move |(_, kind)| added.contains(kind)).map(|(token, _)| token);
    added.chain(renumber::named_tokens(model))
}

/// The texts that must encode exactly as they did.
fn prompts(model: &StagedModel) -> Result<Vec<String>> {
    let probe_prompt: Json = serde_json::from_str(PROBE_PROMPT).map_err(damaged)?;
    let preset = model.text("general.name").and_then(Preset::find);
    let prompts = [
        probe_prompt["opening"].as_str(),
        probe_prompt["cue"].as_str(),
        model.text("tokenizer.chat_template"),
        preset.and_then(|preset| preset.system),
    ];
    Ok(prompts.into_iter().flatten().chain(merit::ENGLISH.lines()).map(String::from).collect())
}

/// Single bytes, parts of a character, and signs outside ASCII, such as emoji and curly quotes.
fn serves_every_language(bytes: &[u8]) -> bool {
    let is_signs = |text: &str| !text.is_ascii() && !text.chars().any(char::is_alphabetic);
    bytes.len() == 1 || str::from_utf8(bytes).ok().is_none_or(is_signs)
}

fn is_written_in(bytes: &[u8], scripts: &[Script]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    let mut own = text.chars().filter(|letter| letter.is_alphabetic()).filter_map(Script::of);
    own.any(|script| scripts.contains(&script) && (script != Script::Latin || is_in_word(text)))
}

/// Whether a token in Latin letters could be part of a word. `getName` and `.length` could not.
fn is_in_word(text: &str) -> bool {
    let mut letters = text.trim_start_matches([' ', '-', '\'', '’', '¿', '¡']).chars();
    letters.next().is_some_and(char::is_alphabetic) && letters.all(char::is_lowercase)
}
