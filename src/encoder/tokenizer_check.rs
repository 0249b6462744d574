//! Checks a `tokenizer.json` before the `tokenizers` library reads it. The library trusts its file,
//! and panics where one part points past another.

use crate::file::damaged;
use base64::prelude::{BASE64_STANDARD, Engine};
use emochat_core::Result;
use serde::Deserialize;
use serde_json::Value;

/// XLM-RoBERTa frames a pair of texts in six pieces.
const MOST_TEMPLATE_PIECES: usize = 8;

/// All but the vocabulary, which the library does check.
#[derive(Deserialize)]
struct Outline {
    normalizer: Value,
    pre_tokenizer: Value,
    post_processor: Value,
    decoder: Value,
    model: Model,
}

#[derive(Deserialize)]
struct Model {
    #[serde(rename = "type")]
    kind: Value,
}

/// Takes the kinds of parts that BERT's and XLM-RoBERTa's tokenizers have.
pub(crate) fn check_tokenizer(json: &[u8]) -> Result<()> {
    let Outline { normalizer, pre_tokenizer, post_processor, decoder, model } =
        serde_json::from_slice(json).map_err(damaged)?;
    let is_wordpiece = model.kind == "WordPiece"
        && normalizer["type"] == "BertNormalizer"
        && pre_tokenizer["type"] == "BertPreTokenizer";
    let is_word_splitter =
        |step: &Value| step["type"] == "WhitespaceSplit" || step["type"] == "Metaspace";
    let is_unigram = model.kind == "Unigram"
        && normalizer["type"] == "Precompiled"
        && pre_tokenizer["type"] == "Sequence"
        && pre_tokenizer["pretokenizers"]
            .as_array()
            .is_some_and(|steps| steps.iter().all(is_word_splitter));
    let has_usual_decoder =
        matches!(decoder["type"].as_str(), None | Some("WordPiece" | "Metaspace"));
    let problem = if !((is_wordpiece || is_unigram) && has_usual_decoder) {
        "its tokenizer is of an unknown kind"
    } else if !is_sound_template(&post_processor) {
        "its tokenizer's template is damaged"
    } else if is_unigram && is_sound_character_map(&normalizer) != Some(true) {
        "its tokenizer's character map is damaged"
    } else {
        return Ok(());
    };
    Err(damaged(problem))
}

fn is_sound_template(processor: &Value) -> bool {
    let is_sound = |template: &str, texts: &[&str]| {
        let is_known = |piece: &Value| match piece["SpecialToken"]["id"].as_str() {
            Some(name) => ["ids", "tokens"].iter().all(|list| {
                processor["special_tokens"][name][list].as_array().is_some_and(|own| own.len() == 1)
            }),
            None => texts.iter().any(|text| piece["Sequence"]["id"] == *text),
        };
        let pieces = processor[template].as_array();
        pieces.is_some_and(|own| own.len() <= MOST_TEMPLATE_PIECES && own.iter().all(is_known))
    };
    processor["type"] == "TemplateProcessing"
        && is_sound("single", &["A"])
        && is_sound("pair", &["A", "B"])
}

/// SentencePiece's map is a length, a double-array trie of that many bytes, and the replacements that
/// its leaves point into. It is sound if no step through the trie can lead outside either.
fn is_sound_character_map(normalizer: &Value) -> Option<bool> {
    let bytes = BASE64_STANDARD.decode(normalizer["precompiled_charsmap"].as_str()?).ok()?;
    let (&length, rest) = bytes.split_first_chunk()?;
    let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    let (units, []) = trie.as_chunks::<4>() else { return None };
    let replacements = str::from_utf8(replacements).ok()?;
    let unit = |at: usize| u32::from_le_bytes(units[at]) as usize;
    let stays_within = |at: usize| {
        let (own, is_root) = (unit(at), at == 0);
        let (is_leaf, has_leaf) = (own >> 31 == 1, own & 256 != 0);
        let children = at ^ ((own >> 10) << ((own & 512) >> 6));
        let leaf_is_text = || replacements.is_char_boundary(unit(children) & !(1 << 31));
        is_leaf && !is_root || (children | 255) < units.len() && (!has_leaf || leaf_is_text())
    };
    Some(!units.is_empty() && (0..units.len()).all(stays_within))
}
