//! One file of a site as text.

use super::html::declared_encoding;
use emochat_core::limits::PAGE_BYTES;
use emochat_core::{Result, cannot, ensure, error};
use emochat_table::decode;
use encoding_rs::{Encoding, UTF_8};
use std::fs;
use std::path::Path;

/// Reads a file in any encoding, and turns every line ending into `\n`.
pub(super) fn read_text(path: &Path) -> Result<String> {
    to_text(read_bytes(path)?, None)
}

/// Reads a page as a browser does, by the encoding that it declares.
pub(super) fn read_html(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let declared = declared_encoding(&bytes);
    to_text(bytes, declared)
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::metadata(path).map_err(cannot("read", path))?.len();
    ensure!(
        bytes <= PAGE_BYTES,
        InputTooLarge,
        "it is over the limit of {} MiB.",
        PAGE_BYTES >> 20
    );
    fs::read(path).map_err(cannot("read", path))
}

fn to_text(bytes: Vec<u8>, declared: Option<&'static Encoding>) -> Result<String> {
    // A byte order mark wins over either encoding.
    let text = match declared.or(is_mostly_utf8(&bytes).then_some(UTF_8)) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None => decode(bytes).map_err(|_| error!(InvalidFile, "it is not text."))?.text,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// One stray byte must not turn a page of UTF-8 into another encoding.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let stray: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let wide: usize = bytes
        .utf8_chunks()
        .map(|chunk| chunk.valid().matches(|c: char| !c.is_ascii()).count())
        .sum();
    stray > 0 && wide >= 2 * stray
}
