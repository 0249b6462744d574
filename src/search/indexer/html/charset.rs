//! The encoding that a page declares.

use super::document::{select, selector};
use encoding_rs::Encoding;
use scraper::Html;

/// A declaration must start within 1,024 bytes, but browsers also heed one that comes later.
const HEAD_BYTES: usize = 16 << 10;

pub(in crate::indexer) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_lowercase();
    let document = Html::parse_document(&head);
    let tags = select(&document, selector!("meta[charset], meta[http-equiv=content-type]"));
    let labels = tags.filter_map(|tag| {
        tag.attr("charset").or_else(|| value_of("charset", tag.attr("content")?))
    });
    let in_xml =
        head.strip_prefix("<?xml").and_then(|rest| value_of("encoding", rest.split('>').next()?));
    // A page whose declaration can be read as ASCII is not UTF-16, whatever it says.
    labels
        .chain(in_xml)
        .find_map(|label| Encoding::for_label(label.as_bytes()))
        .map(Encoding::output_encoding)
}

fn value_of<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?;
    value.split([' ', '"', '\'', ';']).find(|word| !word.is_empty())
}
