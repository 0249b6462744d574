//! Removes tokens from a model, and gives the rest their new ids wherever it holds one.

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::Value;

use super::merges::Merges;
use crate::failure::damaged;
use crate::staged::{END_TOKENS, MERGES, StagedModel, TOKEN_TYPES, TOKENS};
use emochat_core::Result;
use emochat_engine::model::layout::{EMBEDDING, OUTPUT};

/// The lists that have an entry for each token.
const PER_TOKEN: [&str; 3] = [TOKENS, TOKEN_TYPES, "tokenizer.ggml.scores"];

fn names_a_token(key: &str) -> bool {
    key.starts_with("tokenizer.") && key.ends_with("_token_id")
}

/// Reads an integer of any width, as writers of GGUF differ in which they use.
pub(super) fn integer(value: &Value) -> Option<usize> {
    match *value {
        Value::I8(signed) => signed.try_into().ok(),
        Value::I16(signed) => signed.try_into().ok(),
        Value::I32(signed) => signed.try_into().ok(),
        Value::I64(signed) => signed.try_into().ok(),
        _ => value.to_u64().ok()?.try_into().ok(),
    }
}

/// The tokens whose ids are in the metadata, such as those that start and end a text.
pub(super) fn named_tokens(model: &StagedModel) -> impl Iterator<Item = usize> {
    let ids = model.metadata.iter().filter(|(key, _)| names_a_token(key)).map(|(_, id)| id);
    ids.chain(model.list(END_TOKENS)).filter_map(integer)
}

/// Keeps the tokens that `kept` marks, in their order. It has an entry for each row of the embedding.
pub(super) fn retain(model: &mut StagedModel, kept: &[bool]) -> Result<()> {
    let old_ids: Vec<usize> = (0..kept.len()).filter(|&token| kept[token]).collect();
    let new_id = |id: &Value| Some(Value::U32(old_ids.binary_search(&integer(id)?).ok()? as u32));

    let merges = Merges::of(model);
    let stays = |merge: &&str| {
        merges.tokens_of(merge).is_some_and(|tokens| tokens.iter().all(|&token| kept[token]))
    };
    let lines = model.texts(MERGES).filter(stays).map(|line| Value::String(line.into())).collect();
    model.set(MERGES, Value::Array(lines));

    model.metadata.retain(|key, value| {
        match value {
            Value::Array(entries) if PER_TOKEN.contains(&key.as_str()) => {
                *entries = old_ids.iter().filter_map(|&id| entries.get(id).cloned()).collect();
            }
            Value::Array(ids) if key == END_TOKENS => {
                *ids = ids.iter().filter_map(new_id).collect()
            }
            _ if key.ends_with(".vocab_size") => *value = Value::U32(old_ids.len() as u32),
            _ if names_a_token(key) => match new_id(value) {
                Some(id) => *value = id,
                // It named no token before, and must not come to name one.
                None => return false,
            },
            _ => {}
        }
        true
    });
    for name in [EMBEDDING, OUTPUT] {
        if let Some(matrix) = model.tensors.get_mut(name) {
            *matrix = rows_of(matrix, &old_ids).map_err(damaged)?;
        }
    }
    Ok(())
}

/// Copies rows as they are stored. No block spans two rows, so nothing is rounded again.
fn rows_of(matrix: &QTensor, rows: &[usize]) -> candle_core::Result<QTensor> {
    let ((height, width), data) = (matrix.shape().dims2()?, matrix.data()?);
    let row_bytes = data.len() / height;
    let rows_data: Vec<&[u8]> =
        rows.iter().map(|row| &data[row * row_bytes..][..row_bytes]).collect();
    qtensor_from_ggml(matrix.dtype(), &rows_data.concat(), vec![rows.len(), width], &Device::Cpu)
}
