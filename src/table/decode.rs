//! Detects a text file's encoding, and decodes it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::row::invalid;
use emochat_core::{Result, error};

/// How much the detector reads, from the first byte that is not ASCII.
const DETECTOR_BYTES: usize = 1 << 20;

pub struct Decoded {
    pub text: String,
    pub encoding: &'static Encoding,
    pub has_byte_order_mark: bool,
    /// Whether some bytes made no character in the encoding that the user chose, and became U+FFFD.
    pub is_lossy: bool,
}

pub fn decode(mut bytes: Vec<u8>) -> Result<Decoded> {
    let marked = Encoding::for_bom(&bytes);
    bytes.drain(..marked.map_or(0, |(_, length)| length));
    let encoding = marked.map_or_else(|| detect(&bytes), |(encoding, _)| encoding);
    let text = if encoding == UTF_8 {
        String::from_utf8(bytes).ok()
    } else {
        encoding.decode_without_bom_handling_and_without_replacement(&bytes).map(Into::into)
    };
    let is_text = |text: &String| text.bytes().take(1_000).filter(|&byte| byte == 0).count() < 3;
    let text = text.filter(is_text).ok_or_else(|| {
        invalid("The file is damaged, or is neither text nor an .xlsx workbook. Save it as .xlsx or as \"CSV UTF-8\".")
    })?;
    Ok(Decoded { text, encoding, has_byte_order_mark: marked.is_some(), is_lossy: false })
}

/// Decodes a file as the user says. A few damaged bytes are often why the guess was wrong, so they are
/// no error.
pub(super) fn decode_as(bytes: Vec<u8>, name: &str) -> Result<Decoded> {
    let encoding = Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
        error!(
            InvalidOption,
            "There is no encoding {name:?}. Try utf-8, windows-1252, gbk, big5 or utf-16le."
        )
    })?;
    let (text, is_lossy) = encoding.decode_with_bom_removal(&bytes);
    let has_byte_order_mark = Encoding::for_bom(&bytes).is_some();
    Ok(Decoded { text: text.into_owned(), encoding, has_byte_order_mark, is_lossy })
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTOR_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}
