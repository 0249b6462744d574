//! The tokenizer and chat template, as GGUF's `tokenizer.*` keys.

use std::collections::HashMap;

use candle_core::quantized::gguf_file::Value;
use serde_json::Value as Json;

use super::config::HubConfig;
use super::files::{Files, read_json, read_text};
use crate::check;
use crate::failure::{damaged, unsupported};
use crate::staged::{
    CONTROL, END_TOKENS, MERGES, NORMAL, StagedModel, TOKEN_TYPES, TOKENS, UNUSED, USER_DEFINED,
};
use emochat_core::Result;
use emochat_core::progress::OnProgress;

const QWEN2_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const CL100K_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub(super) fn describe(
    files: &Files,
    config: &HubConfig,
    generation: &Json,
    model: &mut StagedModel,
    on_progress: OnProgress,
) -> Result<()> {
    let path = files.require("tokenizer.json", on_progress)?;
    let tokenizer: Json = read_json(&path)?;
    let settings: Json = read_json(&files.require("tokenizer_config.json", on_progress)?)?;
    model.set_text("tokenizer.ggml.model", "gpt2");
    model.set_text("tokenizer.ggml.pre", pre_tokenizer_name(&tokenizer)?);

    let tokens = tokens(&tokenizer, &settings, config.vocab_size as usize)?;
    let id_of = |key: &str| {
        let text = settings[key].get("content").unwrap_or(&settings[key]);
        let id = tokens.iter().position(|(token, _)| text == token)?;
        Some(id as u32)
    };
    let mut end_tokens: Vec<u32> = id_of("eos_token").into_iter().collect();
    for id in [ids(&generation["eos_token_id"]), ids(&config.eos_token_id)].concat() {
        if !end_tokens.contains(&id) {
            end_tokens.push(id);
        }
    }
    let Some(&end) = end_tokens.first() else {
        return Err(damaged("none of its configs names an eos_token"));
    };
    model.set("tokenizer.ggml.eos_token_id", Value::U32(end));
    model.set_numbers(END_TOKENS, end_tokens);
    if let Some(start) = id_of("bos_token").or(config.bos_token_id) {
        model.set("tokenizer.ggml.bos_token_id", Value::U32(start));
    }
    let adds_start = Value::Bool(adds_start_token(&tokenizer, &settings));
    model.set("tokenizer.ggml.add_bos_token", adds_start);

    let typed = |(text, kind)| (Value::String(text), Value::I32(kind));
    let (texts, kinds) = tokens.into_iter().map(typed).unzip();
    model.set(TOKENS, Value::Array(texts));
    model.set(TOKEN_TYPES, Value::Array(kinds));
    model.set(MERGES, Value::Array(merges(&tokenizer)?));
    if let Some(template) = chat_template(files, &settings, on_progress)? {
        model.set_text("tokenizer.chat_template", &template);
    }
    check::same_tokens(&model.to_gguf()?, &read_text(&path)?)
}

/// llama.cpp's name for the way in which text is normalised and cut into words.
fn pre_tokenizer_name(tokenizer: &Json) -> Result<&'static str> {
    let model = &tokenizer["model"];
    if model["type"] != "BPE" {
        return Err(unsupported(format!("{} tokenizers", model["type"])));
    }
    if model["byte_fallback"] == true {
        return Err(unsupported("SentencePiece tokenizers (byte_fallback)"));
    }
    if model["continuing_subword_prefix"].as_str().is_some_and(|prefix| !prefix.is_empty()) {
        return Err(unsupported("tokenizers with a continuing_subword_prefix"));
    }
    let normalizer = match &tokenizer["normalizer"] {
        Json::Null => "none",
        normalizer => normalizer["type"].as_str().unwrap_or("unknown"),
    };
    let steps = steps(&tokenizer["pre_tokenizer"], "pretokenizers");
    let steps: Vec<&str> = steps.iter().map(step_name).collect();
    match (normalizer, &steps[..], model["ignore_merges"] == true) {
        ("none", [CL100K_PATTERN, "bytes"], true) => Ok("llama-bpe"),
        (.., true) => Err(unsupported("ignore_merges in any tokenizer but Llama 3's")),
        ("none", ["words"], _) => Ok("gpt-2"),
        ("none", ["single digits", "words"], _) => Ok("smollm"),
        ("NFC", [QWEN2_PATTERN, "bytes"], _) => Ok("qwen2"),
        ("none", [CL100K_PATTERN, "bytes"], _) => Ok("dbrx"),
        _ => Err(unsupported(format!(
            "a tokenizer with the normalizer {normalizer} and the pre-tokenizer {}",
            tokenizer["pre_tokenizer"]
        ))),
    }
}

/// Returns the steps of a `Sequence`. Any other stage is a single step.
fn steps<'a>(stage: &'a Json, members: &str) -> &'a [Json] {
    stage[members].as_array().map_or(std::slice::from_ref(stage), Vec::as_slice)
}

fn step_name(step: &Json) -> &str {
    // Removing all that does not match gives the same pieces, for patterns that match every character.
    let keeps_matches =
        step["behavior"] == if step["invert"] == true { "Removed" } else { "Isolated" };
    match step["type"].as_str() {
        Some("Digits") if step["individual_digits"] == true => "single digits",
        Some("ByteLevel") if step["add_prefix_space"] == true => "other",
        Some("ByteLevel") if step["use_regex"] == false => "bytes",
        Some("ByteLevel") => "words",
        Some("Split") if keeps_matches => step["pattern"]["Regex"].as_str().unwrap_or("other"),
        _ => "other",
    }
}

/// The text and type of each of the embedding's rows.
fn tokens(tokenizer: &Json, settings: &Json, rows: usize) -> Result<Vec<(String, i32)>> {
    let mut known: HashMap<Option<u64>, (&str, i32)> = HashMap::new();
    for (text, id) in tokenizer["model"]["vocab"].as_object().into_iter().flatten() {
        known.insert(id.as_u64(), (text, NORMAL));
    }
    let added = tokenizer["added_tokens"].as_array().into_iter().flatten();
    let added = added.map(|token| (token["id"].as_u64(), token));
    // transformers also adds those that only tokenizer_config.json lists.
    let listed = settings["added_tokens_decoder"].as_object().into_iter();
    let listed = listed.flatten().map(|(id, token)| (id.parse().ok(), token));
    for (id, token) in listed.chain(added) {
        let text = token["content"].as_str().unwrap_or_default();
        let flags = ["lstrip", "rstrip", "single_word"];
        if let Some(flag) = flags.iter().find(|&flag| token[flag] == true) {
            return Err(unsupported(format!("{flag} on the added token {text:?}")));
        }
        let is_special = token["special"] == true;
        known.insert(id, (text, if is_special { CONTROL } else { USER_DEFINED }));
    }
    let tokens = (0..rows as u64).map(|id| match known.remove(&Some(id)) {
        Some((text, kind)) => (text.to_owned(), kind),
        None => (format!("[PAD{id}]"), UNUSED),
    });
    let tokens = tokens.collect();
    match known.values().min() {
        None => Ok(tokens),
        Some((text, _)) => Err(damaged(format!(
            "the token {text:?} has no place among the embedding's {rows} rows"
        ))),
    }
}

fn merges(tokenizer: &Json) -> Result<Vec<Value>> {
    let merge = |merge: &Json| match (merge.as_str(), merge[0].as_str(), merge[1].as_str()) {
        (Some(pair), _, _) => Ok(Value::String(pair.to_owned())),
        (_, Some(left), Some(right)) => Ok(Value::String(format!("{left} {right}"))),
        _ => Err(damaged(format!("{merge} in tokenizer.json is not a merge"))),
    };
    let merges = tokenizer["model"]["merges"].as_array().into_iter();
    merges.flatten().map(merge).collect()
}

fn ids(one_or_many: &Json) -> Vec<u32> {
    let ids = one_or_many.as_array();
    let ids = ids.map_or(std::slice::from_ref(one_or_many), Vec::as_slice);
    ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect()
}

fn adds_start_token(tokenizer: &Json, settings: &Json) -> bool {
    settings["add_bos_token"].as_bool().unwrap_or_else(|| {
        let mut steps = steps(&tokenizer["post_processor"], "processors").iter();
        steps.any(|step| step["single"][0].get("SpecialToken").is_some())
    })
}

fn chat_template(
    files: &Files,
    settings: &Json,
    on_progress: OnProgress,
) -> Result<Option<String>> {
    // As in transformers, the template's own file takes precedence over tokenizer_config.json.
    if let Some(path) = files.find("chat_template.jinja", on_progress)? {
        return read_text(&path).map(Some);
    }
    let template = &settings["chat_template"];
    let mut named = template.as_array().into_iter().flatten();
    let default = named.find(|entry| entry["name"] == "default");
    Ok(default.map_or(template, |entry| &entry["template"]).as_str().map(str::to_owned))
}
