//! Checks with the engine's own readers that it can run a model correctly.

use super::failure::{damaged, unsupported};
use emochat_core::Result;
use emochat_engine::model::gguf::Header;
use emochat_engine::model::{Config, WeightLoader};
use emochat_engine::text::Tokenizer;

/// Each text tests a rule on which tokenizers differ: case, digits, spaces, marks or scripts.
const SAMPLE_TEXTS: [&str; 7] = [
    "Hello world, it's the 21st: they'RE sure I'd've paid $1,234.567 (or 10000%)!",
    "  two spaces,\ttabs\t\tand lines \n\n  indented\r\nend   ",
    "这家店的服务很好，价格１２８元。正面、负面！",
    "Cafe\u{301} café Å\u{212b} ﬁne İstanbul Ⅻ ½ x²",
    "😀👍🏽 привет مرحبا नमस्ते 한국어 カタカナ\u{a0}\u{3000}\u{200b}",
    "fn main() {\n    let a_b = [0x1F; 3]; // ...!?\n}\n",
    "a \u{0}\u{4}\u{1b} 1 22  333\n4",
];

fn header(gguf: &[u8]) -> Result<Header<'_>> {
    Header::parse(gguf)?.ok_or_else(|| damaged("the file ends inside its header"))
}

/// Checks the config, the tokenizer and each tensor's shape and type. It reads no weight.
pub(super) fn runnable(gguf: &[u8]) -> Result<Config> {
    let header = header(gguf)?;
    let config = WeightLoader::new(&header)?.config().clone();
    Tokenizer::read(&header, &config)?;
    Ok(config)
}

/// Reads the config alone, so the GGUF need not have its tensors yet.
pub(super) fn config(gguf: &[u8]) -> Result<Config> {
    Config::read(&header(gguf)?)
}

pub(super) fn tokenizer(gguf: &[u8]) -> Result<Tokenizer> {
    let header = header(gguf)?;
    Tokenizer::read(&header, &Config::read(&header)?)
}

/// Compares the tokenizer in `gguf` with what Hugging Face's library makes of `tokenizer_json`.
pub(super) fn same_tokens(gguf: &[u8], tokenizer_json: &str) -> Result<()> {
    let ours = tokenizer(gguf)?;
    let unreadable = |error| damaged(format!("tokenizer.json: {error}"));
    let mut theirs: tokenizers::Tokenizer = tokenizer_json.parse().map_err(unreadable)?;
    theirs.with_padding(None).with_truncation(None).map_err(unreadable)?;

    let added = theirs.get_added_tokens_decoder().into_values();
    let added = added.map(|token| format!("a {0}{0} b", token.content));
    for text in SAMPLE_TEXTS.map(String::from).into_iter().chain(added) {
        let expected = theirs.encode_fast(text.as_str(), false).map_err(unreadable)?;
        if ours.encode_rendered(&text) != expected.get_ids() {
            return Err(unsupported(format!("this tokenizer: it would cut {text:?} differently")));
        }
    }
    Ok(())
}
